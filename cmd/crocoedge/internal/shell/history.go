package shell

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/durable"
)

const (
	maxEntries    = 1000
	maxEntryBytes = 8 << 10
)

// HistoryFile is beside the user's default store and not in it, or "" if there is no home.
func HistoryFile() string {
	state := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); state == "" && err == nil {
		state = filepath.Join(home, ".local", "state")
	}
	if state == "" {
		return ""
	}
	return filepath.Join(state, "crocoedge_history")
}

// history holds an entry a line, oldest first. If its file cannot be written, it lasts as long as the shell.
type history struct {
	file    string
	entries []string
}

func loadHistory(file string) *history {
	h := &history{file: file}
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		h.remember(strings.TrimSuffix(line, "\n"))
	}
	if strings.Count(string(text), "\n") > 2*maxEntries {
		_ = durable.WriteFile(file, []byte(strings.Join(h.entries, "\n")+"\n"), 0o600)
	}
	return h
}

func (h *history) remember(entry string) bool {
	if entry == "" || len(entry) > maxEntryBytes || strings.ContainsFunc(entry, unicode.IsControl) || h.Len() > 0 && h.At(0) == entry {
		return false
	}
	h.entries = append(h.entries[max(0, h.Len()+1-maxEntries):], entry)
	return true
}

func (h *history) keep(entry string) {
	if !h.remember(entry) || h.file == "" {
		return
	}
	_ = os.MkdirAll(filepath.Dir(h.file), 0o700)
	if file, err := os.OpenFile(h.file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(entry + "\n")
		_ = file.Close()
	}
}

// Add is called for each line, and entries are whole statements.
func (h *history) Add(string) {}

func (h *history) Len() int { return len(h.entries) }

func (h *history) At(back int) string { return h.entries[len(h.entries)-1-back] }
