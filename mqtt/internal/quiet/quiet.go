// Package quiet limits how often a warning is logged. It sets no timer: the number of lines held
// back appears on the next one that gets through.
package quiet

import (
	"log/slog"
	"sync"
	"time"
)

const interval = 5 * time.Minute

// Log passes each distinct message at most once in five minutes. Messages must be constants.
type Log struct {
	To *slog.Logger

	mu    sync.Mutex
	lines map[string]line
}

type line struct {
	logged time.Time
	held   int
}

// Warn reports whether it logged the line.
func (l *Log) Warn(message string, args ...any) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, seen := l.lines[message]
	if seen && time.Since(last.logged) < interval {
		l.lines[message] = line{last.logged, last.held + 1}
		return false
	}
	if l.lines == nil {
		l.lines = map[string]line{}
	}
	l.lines[message] = line{logged: time.Now()}
	if last.held > 0 {
		args = append(args, "repeats", last.held)
	}
	l.To.Warn(message, args...)
	return true
}
