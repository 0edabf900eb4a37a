package report

// PaceStatus is a view's early work. It counts from the agent's start, and work is in operator rows.
type PaceStatus struct {
	// Pace is the number of runs planned up to and including the next refresh.
	Pace      int   `json:"pace"`
	EarlyRuns int64 `json:"early_runs"`
	// Work is that of all runs, FinalWork that of the refreshes, and MostFinalWork that of the largest.
	Work            int64   `json:"work"`
	FinalWork       int64   `json:"final_work"`
	MostFinalWork   int64   `json:"most_final_work"`
	CPUSeconds      float64 `json:"cpu_seconds"`
	FinalCPUSeconds float64 `json:"final_cpu_seconds"`
	// CopyBytes is the memory of the copy that is ahead.
	CopyBytes int64 `json:"copy_bytes"`
	// Unreachable says why the view's latency will not be met.
	Unreachable string `json:"unreachable,omitempty"`
}
