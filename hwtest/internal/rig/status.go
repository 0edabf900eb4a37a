//go:build linux

package rig

import (
	"encoding/json"
	"fmt"
)

// Status is `status --format json`. It is spelled out again so that a renamed field fails a test.
type Status struct {
	Running bool
	Power   struct{ Tier string }
	MQTT    struct {
		Subscribed, Overloaded bool
		HeldBack               float64 `json:"held_back"`
		LastError              string  `json:"last_error"`
	}
	Streams map[string]struct {
		Messages, Rows, Rejected, Blocks, Repeats int
		BlocksDecoded                             int `json:"blocks_decoded"`
		HeldRows                                  int `json:"held_rows"`
	}
	Views map[string]struct {
		Refreshes   int
		PendingRows int    `json:"pending_rows"`
		WaitingFor  string `json:"waiting_for"`
	}
	Alerts   map[string]struct{ Firing, Holding int }
	Outputs  map[string]struct{ Pending int }
	Upstream struct {
		Uploads      int
		PendingBytes int64 `json:"pending_bytes"`
	}
	Store struct {
		ID   string
		Lost []string
	}
	Rejects []struct{ Topic, Cause string }
}

// Status asks the agent, or its store. No scenario damages a store, so a loss is a failure.
func (a *Agent) Status() (s Status) {
	a.t.Helper()
	Must(a.t, json.Unmarshal([]byte(a.Command("status", "--format", "json").Output()), &s))
	if len(s.Store.Lost) > 0 {
		a.t.Fatalf("the store reports losses: %q", s.Store.Lost)
	}
	return s
}

// WaitFor returns the first status that meets a condition.
func (a *Agent) WaitFor(what string, done func(Status) bool) (s Status) {
	a.t.Helper()
	met := false
	defer func() {
		if !met {
			a.t.Logf("last status: %+v", s)
		}
	}()
	a.WaitUntil(what, func() bool {
		s = a.Status()
		met = done(s)
		return met
	})
	return s
}

// WaitRows waits until a stream has committed at least so many rows.
func (a *Agent) WaitRows(stream string, rows int) Status {
	a.t.Helper()
	return a.WaitFor(fmt.Sprintf("%d rows in %s", rows, stream), func(s Status) bool { return s.Streams[stream].Rows >= rows })
}
