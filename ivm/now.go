package ivm

// NowIsAfter reports whether the view reads now() and has moved it past a time, to which it cannot go back.
func (v *View) NowIsAfter(now int64) bool { return v.graph.ReadsNow() && v.graph.Now() > now }
