package ivm

// LimitKeys bounds the distinct keys, times apart, of each aggregate over rows that are never
// retracted. Rows that would add another are left out and counted as failures, so past the
// limit the contents depend on the order of arrival. 0 is no limit.
func (v *View) LimitKeys(limit int) { v.graph.KeyLimit = limit }

// TakesKeys reports whether that many new keys would all be admitted.
func (v *View) TakesKeys(count int) bool {
	for _, aggregate := range v.graph.Aggregates {
		if aggregate.KeysLeft(count) < count {
			return false
		}
	}
	return true
}
