//go:build linux

package board

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

type deadlineReader interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// Shell is a POSIX shell, somewhere, that reads its commands from us.
type Shell struct {
	in    io.Writer
	out   deadlineReader
	lines *bufio.Reader
	mark  string
}

func newShell(in io.Writer, out deadlineReader) *Shell {
	return &Shell{in: in, out: out, lines: bufio.NewReader(out), mark: rand.Text()}
}

// Export sets a variable for later scripts.
func (s *Shell) Export(t rig.T, name, value string) {
	t.Helper()
	_, err := fmt.Fprintf(s.in, "export %s=%s\n", name, Quote(value))
	rig.Must(t, err)
}

// Run returns the output of a script, every command of which must succeed.
func (s *Shell) Run(t rig.T, script string) string {
	t.Helper()
	out, err := s.Try(script)
	rig.Must(t, err)
	return out
}

// Try is Run for a script that may fail. The error holds its standard error.
func (s *Shell) Try(script string) (string, error) {
	_, err := fmt.Fprintf(s.in, `{ errors=$(exec 2>&1 >&3 3>&- </dev/null; set -e; eval %s); } 3>&1; printf '\n%[2]s\n%%d %%s\n%[2]s\n' $? "$errors"`+"\n",
		Quote(script), s.mark)
	var out, ending string
	if err == nil {
		out, err = s.readUntil(s.mark)
	}
	if err == nil {
		ending, err = s.readUntil(s.mark)
	}
	if err != nil {
		return "", fmt.Errorf("%s: the shell does not answer: %w", script, err)
	}
	if status, stderr, _ := strings.Cut(ending, " "); status != "0" {
		return out, fmt.Errorf("%s: exit status %s\n%s", script, status, stderr)
	}
	return out, nil
}

// readUntil returns what comes before the line break before a line.
func (s *Shell) readUntil(last string) (string, error) {
	if err := s.out.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	var text strings.Builder
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil || line == last+"\n" {
			return strings.TrimSuffix(text.String(), "\n"), err
		}
		text.WriteString(line)
	}
}
