package report

import "time"

// Status is the state of an agent. Counters cover the life of its store.
type Status struct {
	Gateway string `json:"gateway"`
	// Running is false if the store was opened only to answer this request.
	Running  bool                    `json:"running"`
	Power    Power                   `json:"power"`
	Broker   Broker                  `json:"mqtt"`
	Streams  map[string]StreamStatus `json:"streams"`
	Tables   map[string]TableStatus  `json:"tables"`
	Views    map[string]ViewStatus   `json:"views"`
	Alerts   map[string]AlertStatus  `json:"alerts"`
	Outputs  map[string]OutputStatus `json:"outputs"`
	Upstream Upstream                `json:"upstream"`
	Store    Store                   `json:"store"`
	Cache    Cache                   `json:"cache"`
	Memory   Memory                  `json:"memory"`
	// Fleet is nil unless the gateway has a parent or children.
	Fleet *Fleet `json:"fleet,omitempty"`
	// Constraints has an entry for each CREATE CONSTRAINT.
	Constraints map[string]ConstraintStatus `json:"constraints"`
	// Standing lists the standing queries that are open.
	Standing []Standing `json:"standing,omitempty"`
	// Reload is nil until one has been tried.
	Reload *ReloadStatus `json:"reload,omitempty"`
	// Rejects holds the latest refused messages, oldest first.
	Rejects []Reject `json:"rejects"`
}

// Power is the last reading of the power source. A nil field is unknown.
type Power struct {
	Percent       *float64 `json:"percent"`
	ExternalPower *bool    `json:"external_power"`
	Tier          string   `json:"tier"`
	// Estimated marks a level that no gauge gave. Unconfirmed marks one of unknown age, or from too few samples.
	Estimated   bool `json:"estimated,omitempty"`
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Volts and the watts are measured. BatteryWatts is positive while it charges.
	Volts        *float64 `json:"volts,omitempty"`
	BatteryWatts *float64 `json:"battery_watts,omitempty"`
	PanelWatts   *float64 `json:"panel_watts,omitempty"`
	Source       string   `json:"source,omitempty"`
	Board        string   `json:"board,omitempty"`
	LastError    string   `json:"last_error,omitempty"`
	// Budget is nil until a harvest has been learned.
	Budget          *EnergyBudget         `json:"budget,omitempty"`
	Modem           string                `json:"modem,omitempty"`
	SleepWaitingFor string                `json:"sleep_waiting_for,omitempty"`
	Hooks           map[string]HookStatus `json:"hooks,omitempty"`
}

// Broker is the state of the connection that readings arrive on.
type Broker struct {
	URL        string `json:"broker"`
	Subscribed bool   `json:"subscribed"`
	LastError  string `json:"last_error"`
	// Unmatched counts messages on a topic that no stream reads.
	Unmatched int64 `json:"unmatched"`
	// HeldBack is the share of the last seconds in which a sender had to wait for a commit.
	HeldBack   float64 `json:"held_back"`
	Overloaded bool    `json:"overloaded"`
}

// StreamStatus counts what a stream has received.
type StreamStatus struct {
	Messages      int64 `json:"messages"`
	Rows          int64 `json:"rows"`
	Rejected      int64 `json:"rejected"`
	QoS0          int64 `json:"qos0"`
	Blocks        int64 `json:"blocks"`
	BlocksDecoded int64 `json:"blocks_decoded"`
	// BlocksMissed counts sequence numbers that were skipped and have not come since.
	BlocksMissed int64 `json:"blocks_missed"`
	// HeldRows are on devices that have sent only a summary. LostRows were, until their hold ended.
	HeldRows int64 `json:"held_rows"`
	LostRows int64 `json:"lost_rows"`
	// WaitingRows wait for a Sparkplug birth, and join LostRows if none explains them. MessagesMissed counts gaps in seq.
	WaitingRows    int64 `json:"waiting_rows,omitempty"`
	MessagesMissed int64 `json:"messages_missed,omitempty"`
	// FalseSummaries counts the devices that have sent one.
	FalseSummaries int64 `json:"false_summaries"`
	// Repeats counts blocks, retained messages and rows of a unique stream that were dropped as already stored.
	Repeats int64 `json:"repeats"`
	// BadValues counts values that became NULL; BadTimes, event times replaced by the arrival time.
	BadValues   int64      `json:"bad_values"`
	BadTimes    int64      `json:"bad_times"`
	LastMessage *time.Time `json:"last_message"`
}

// TableStatus is the size of a table, and what its topic or file has brought.
type TableStatus struct {
	Rows      int64  `json:"rows"`
	Messages  int64  `json:"messages"`
	Rejected  int64  `json:"rejected"`
	LastError string `json:"last_error"`
}

// Memory totals the views' operator state.
type Memory struct {
	StateBytes   int64 `json:"state_bytes"`
	SpilledBytes int64 `json:"spilled_bytes"`
	// StateBudget is memory.state, or less while memory is short.
	StateBudget int64  `json:"state_budget"`
	LastError   string `json:"last_error,omitempty"`
}

// ViewStatus says how far behind a view is, and why.
type ViewStatus struct {
	PendingRows int64 `json:"pending_rows"`
	Refreshes   int64 `json:"refreshes"`
	// StateBytes are in memory, and SpilledBytes on disk.
	StateBytes    int64 `json:"state_bytes"`
	SpilledBytes  int64 `json:"spilled_bytes"`
	DroppedStates int   `json:"dropped_states,omitempty"`
	// WaitingFor is empty if the view is up to date.
	WaitingFor  string     `json:"waiting_for"`
	LastRefresh *time.Time `json:"last_refresh"`
	// Incomplete says what the view lacks, if rows had left the store before it could read them. It has all from CompleteFrom on.
	Incomplete   string     `json:"incomplete,omitempty"`
	CompleteFrom *time.Time `json:"complete_from,omitempty"`
	// Pace is nil unless the view may run ahead.
	Pace *PaceStatus `json:"pace,omitempty"`
	// MissedDeadlines counts refreshes that were late, of which the last was owed at LastMissed.
	MissedDeadlines int64      `json:"missed_deadlines"`
	LastMissed      *time.Time `json:"last_missed,omitempty"`
	MissedBecause   string     `json:"missed_because,omitempty"`
	// LateRows counts rows left out for coming after a lateness or retention.
	LateRows int64 `json:"late_rows"`
	// FailedRows counts rows left out because an expression failed on them.
	FailedRows int64  `json:"failed_rows"`
	LastError  string `json:"last_error"`
}

// AlertStatus counts an alert's keys by state.
type AlertStatus struct {
	Firing int64 `json:"firing"`
	// Holding counts keys that meet WHEN and are waiting out FOR.
	Holding   int64  `json:"holding"`
	Keys      int64  `json:"keys"`
	LastError string `json:"last_error"`
}

// ConstraintStatus counts the rows that broke a constraint, and says when and how the last one did.
type ConstraintStatus struct {
	Violations    int64      `json:"violations"`
	LastViolation *time.Time `json:"last_violation"`
	LastCause     string     `json:"last_cause"`
}

// OutputStatus is the state of one output's place in the outbox.
type OutputStatus struct {
	// URL has the scheme and the host alone, and is empty for local.
	URL       string `json:"url,omitempty"`
	Pending   int64  `json:"pending"`
	LastError string `json:"last_error"`
	// DroppedChanges and DroppedAlerts count what a backlog's limit took.
	DroppedChanges int64 `json:"dropped_changes"`
	DroppedAlerts  int64 `json:"dropped_alerts"`
	// Refused counts the messages that a webhook would not take.
	Refused     int64  `json:"refused"`
	LastRefusal string `json:"last_refusal,omitempty"`
}

// Upstream is the state of syncing.
type Upstream struct {
	URL string `json:"url"`
	// PendingBytes is the size of finished files that wait, plus the payload size of rows in no such file yet.
	PendingBytes int64 `json:"pending_bytes"`
	SentBytes    int64 `json:"sent_bytes"`
	// Uploads counts files.
	Uploads    int64  `json:"uploads"`
	LastError  string `json:"last_error"`
	WaitingFor string `json:"waiting_for"`
	// Budget is nil unless upstream.budget is set.
	Budget *Budget `json:"budget,omitempty"`
}

// Budget is the state of upstream.budget in its present period.
type Budget struct {
	Bytes     int64 `json:"bytes"`
	UsedBytes int64 `json:"used_bytes"`
	// AllowedBytes is the part of Bytes that may have been used by now.
	AllowedBytes int64     `json:"allowed_bytes"`
	PeriodEnds   time.Time `json:"period_ends"`
}

// Store is the state of the data directory.
type Store struct {
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`
	// Bytes includes ReserveBytes, which are set aside for a full disk. MaxBytes is store.max_size.
	MaxBytes     int64 `json:"max_bytes"`
	ReserveBytes int64 `json:"reserve_bytes"`
	// State is ok, disk_full, over_budget or blocked.
	State string `json:"state"`
	// Lost describes what damage or the disk policy has taken.
	Lost      []string `json:"lost"`
	LastError string   `json:"last_error"`
}

// Cache counts the use of cached query results.
type Cache struct {
	Hits   int64 `json:"hits"`
	Misses int64 `json:"misses"`
	Bytes  int64 `json:"bytes"`
	// PairedRuns counts the experiments that its model has learned from.
	PairedRuns int64 `json:"paired_runs,omitempty"`
}

// Reject is a message that was acknowledged but gave no rows.
type Reject struct {
	At     time.Time `json:"at"`
	Stream string    `json:"stream"`
	Topic  string    `json:"topic"`
	Cause  string    `json:"cause"`
	// Payload is the start of the payload, with unprintable bytes escaped.
	Payload string `json:"payload"`
}
