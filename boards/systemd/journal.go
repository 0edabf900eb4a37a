package systemd

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

// Journal returns out itself unless that leads to the journal. Then entries of slog's text format lose their
// time, which the journal has, and their level becomes its priority. Any other text is an error.
func Journal(out io.Writer) io.Writer {
	file, isFile := out.(*os.File)
	if !isFile {
		return out
	}
	info, err := file.Stat()
	if err != nil {
		return out
	}
	// The variable alone is not enough: a terminal that a service started inherits it.
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || os.Getenv("JOURNAL_STREAM") != fmt.Sprintf("%d:%d", stat.Dev, stat.Ino) {
		return out
	}
	return journal{out}
}

type journal struct{ out io.Writer }

func (j journal) Write(entry []byte) (int, error) {
	priority, text := "<3>", string(entry)
	if _, rest, found := strings.Cut(text, " level="); found && strings.HasPrefix(text, "time=") {
		var level string
		level, text, _ = strings.Cut(rest, " ")
		switch level {
		case "DEBUG":
			priority = "<7>"
		case "INFO":
			priority = "<6>"
		case "WARN":
			priority = "<4>"
		}
	}
	var lines bytes.Buffer
	for line := range strings.Lines(text) {
		lines.WriteString(priority + line)
	}
	if _, err := lines.WriteTo(j.out); err != nil {
		return 0, err
	}
	return len(entry), nil
}
