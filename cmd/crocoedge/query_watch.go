package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

const shortestWatch = 100 * time.Millisecond

// checkReading refuses a script that is not one statement with one result.
func checkReading(flag, script string) error {
	statements := sql.Split(sql.Source{Text: script})
	if len(statements) == 1 {
		first := strings.ToUpper(strings.Fields(syntax.OneLine(statements[0].Text))[0])
		if !slices.Contains(strings.Fields("INSERT UPDATE DELETE CREATE DROP INTERMITTENT"), first) {
			return nil
		}
	}
	return &exitError{status: exitInvalid, err: fmt.Errorf("%s takes one SELECT", flag)}
}

// watch asks again and again until it is interrupted. It outlasts a restart of the agent, but not a fault in the first answer.
func (q *querier) watch(ctx context.Context, name, script string, every time.Duration) error {
	if every < shortestWatch {
		return &exitError{status: exitInvalid, err: fmt.Errorf("--every must be at least %s", shortestWatch)}
	}
	if err := checkReading("--watch", script); err != nil {
		return err
	}
	for shown := 0; ; {
		result, err := q.only(ctx, name, script)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && (shown == 0 || agent.IsInvalid(err)):
			return err
		case err != nil:
			complain(q.cmd, err)
		default:
			shown++
			if err := q.showWatched(ctx, result, shown, every); err != nil && ctx.Err() == nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}

func (q *querier) showWatched(ctx context.Context, result *agent.Result, number int, every time.Duration) error {
	out := q.cmd.OutOrStdout()
	screen, redraws := out.(*os.File)
	if !redraws || !canRedraw(screen) || q.format.Format != "table" {
		return q.show(ctx, result.InSeries(number))
	}
	var frame bytes.Buffer
	fmt.Fprintf(&frame, "Every %s, last at %s. Ctrl-C ends it.\n\n", every, time.Now().Format(time.TimeOnly))
	err := result.Print(&frame, "table")
	for _, warning := range result.Warnings() {
		fmt.Fprintln(&frame, "warning:", warning)
	}
	lines := slices.Collect(strings.Lines(frame.String()))
	// The last lines have the count and the age.
	tail := 1 + len(result.Warnings())
	if _, height, _ := term.GetSize(int(screen.Fd())); height > tail+4 && len(lines) >= height {
		lines = slices.Concat(lines[:height-tail-2], []string{"...\n"}, lines[len(lines)-tail:])
	}
	_, failure := io.WriteString(out, "\x1b[H\x1b[J"+strings.Join(lines, ""))
	return errors.Join(err, failure)
}

// canRedraw reports whether a file is a terminal that can move its cursor.
func canRedraw(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
