package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/agent"
)

// progress counts the bytes read through it, and shows how far a replay is: on a
// terminal in one line that it redraws, elsewhere in a line every few seconds.
type progress struct {
	out        io.Writer
	in         io.Reader
	size, read int64

	terminal, drawn bool
	began, shown    time.Time
}

func newProgress(out io.Writer, in io.Reader) *progress {
	p := &progress{out: out, in: in, began: time.Now(), shown: time.Now()}
	if file, ok := out.(*os.File); ok {
		p.terminal = canRedraw(file)
	}
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			p.size = info.Size()
		}
	}
	return p
}

func (p *progress) Read(into []byte) (int, error) {
	n, err := p.in.Read(into)
	p.read += int64(n)
	return n, err
}

// Write prints a line of the log in place of the progress line.
func (p *progress) Write(line []byte) (int, error) {
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.drawn = false
	}
	return p.out.Write(line)
}

func (p *progress) show(messages int64) {
	every, end := 2*time.Second, "\n"
	if p.terminal {
		every, end = 100*time.Millisecond, ""
	}
	if time.Since(p.shown) < every {
		return
	}
	share := ""
	if p.size > 0 {
		share = fmt.Sprintf("%d%%, ", min(100, 100*p.read/p.size))
	}
	fmt.Fprintf(p, "replaying: %s%d messages, %.0f a second%s", share, messages, float64(messages)/time.Since(p.began).Seconds(), end)
	p.shown, p.drawn = time.Now(), p.terminal
}

func (p *progress) finish(outcome *agent.Replayed) {
	took := time.Since(p.began).Seconds()
	fmt.Fprintf(p, "replayed %s in %.2f s (%.0f a second)\n", counted(outcome.Messages, "message"), took, float64(outcome.Messages)/took)
	if outcome.BadLines > 0 {
		fmt.Fprintf(p, "skipped %s that held no message\n", counted(outcome.BadLines, "line"))
	}
	if unmatched := outcome.Status.Broker.Unmatched; unmatched > 0 {
		fmt.Fprintf(p, "%s matched no stream's topic\n", counted(unmatched, "message"))
	}
	var rejected int64
	for _, stream := range outcome.Status.Streams {
		rejected += stream.Rejected
	}
	if rejected > 0 {
		fmt.Fprintf(p, "rejected %s; --status lists the latest\n", counted(rejected, "message"))
	}
}
