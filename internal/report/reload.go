package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"
)

// Reload says what a reload did, or would do.
type Reload struct {
	Steps []Step `json:"steps"`
	// Settings are the keys that took new values, and NeedsRestart those that cannot until a restart.
	Settings     []string `json:"settings,omitempty"`
	NeedsRestart []string `json:"needs_restart,omitempty"`
}

// Step is what becomes of one stream, table, view, alert or constraint.
type Step struct {
	// Action is keep, add, change, rebuild or drop.
	Action string `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Note   string `json:"note,omitempty"`
	// Loses marks a step that throws away data which cannot be made again.
	Loses bool `json:"loses_data,omitempty"`
}

func (s Step) String() string {
	text := fmt.Sprintf("%s %s %s", s.Action, s.Kind, s.Name)
	if s.Note != "" {
		text += ": " + s.Note
	}
	return text
}

// Print writes a line for each step and setting, or else JSON.
func (r *Reload) Print(w io.Writer, f Format) error {
	return printRecord(w, f, r, func(out *bufio.Writer) {
		for _, step := range r.Steps {
			fmt.Fprintf(out, "%s%s\n", escape(step.String()), either(step.Loses, " (needs --drop)", ""))
		}
		for _, key := range r.Settings {
			fmt.Fprintf(out, "change setting %s\n", escape(key))
		}
		for _, key := range r.NeedsRestart {
			fmt.Fprintf(out, "restart to change setting %s\n", escape(key))
		}
	})
}

// ReloadStatus tells of the reloads since the agent started.
type ReloadStatus struct {
	Done int64 `json:"done"`
	// At is when the last was tried, and LastError why it left the agent as it was.
	At           time.Time `json:"at"`
	LastError    string    `json:"last_error"`
	NeedsRestart []string  `json:"needs_restart,omitempty"`
}

func (p page) reloads(r *ReloadStatus) {
	if r != nil {
		p.field("Reloads", fmt.Sprintf("%d done", r.Done))
		cause, _, _ := strings.Cut(r.LastError, "\n")
		p.note("the last was refused", cause)
		p.note("needs a restart", strings.Join(r.NeedsRestart, ", "))
	}
}
