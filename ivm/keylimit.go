package ivm

// LimitKeys bounds the distinct keys, times apart, of each aggregate, window and top-k over rows that are
// never retracted. Rows that would add another are left out and counted as failures, so past the
// limit the contents depend on the order of arrival. 0 is no limit.
func (v *View) LimitKeys(limit int) { v.graph.KeyLimit = limit }

// TakesPartitions reports whether every window and top-k would admit that many new keys,
// and no join of a stream with tables is near the limit.
func (v *View) TakesPartitions(count int64) bool { return v.graph.TakesPartitions(count) }
