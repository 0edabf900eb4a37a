package report

import (
	"encoding/json"
	"time"
)

// Overview is what the status page shows. Unlike Status, its JSON may change in any release.
type Overview struct {
	Status  *Status   `json:"status"`
	Now     time.Time `json:"now"`
	Started time.Time `json:"started"`
	Version string    `json:"version"`
	// NotRecording says why a reading sent now would not be stored, and ClockFault what is wrong with the clock.
	NotRecording string `json:"-"`
	ClockFault   string `json:"-"`
	// Charge is oldest first. TierLimits are where saving, low and critical begin.
	Charge     []Charge   `json:"charge"`
	TierLimits [3]float64 `json:"tier_limits"`
	// Firing has the first few keys of each alert that fires, as objects.
	Firing map[string][]json.RawMessage `json:"firing"`
	// Columns describes each view's.
	Columns map[string][]ViewColumn `json:"columns"`
	// Topics is in no order. StreamFilters tell which are those of devices.
	Topics        []Heard  `json:"-"`
	StreamFilters []string `json:"-"`
	Work          Work     `json:"work"`
}

// Tidy makes the status as it is printed: with no nil map or list, and no password.
func (o *Overview) Tidy() { o.Status = new(o.Status.shown()) }

// Charge is a reading of the battery, at a time in milliseconds since 1970. Percent is nil if it is unknown.
type Charge struct {
	At      int64    `json:"at"`
	Percent *float64 `json:"percent"`
	Tier    string   `json:"tier"`
}

// ViewColumn is a column of a view. Key marks a group key.
type ViewColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Key  bool   `json:"key,omitempty"`
}

// Heard is when a topic last had a live message, in seconds since 1970, or 0 if that is unknown.
type Heard struct {
	Topic string `json:"topic"`
	At    uint32 `json:"at"`
}

// Work compares the refreshes since a start or reload with one for each message that each view reads.
type Work struct {
	Since     time.Time `json:"since"`
	Refreshes int64     `json:"refreshes"`
	Eager     int64     `json:"eager"`
}
