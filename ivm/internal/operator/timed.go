package operator

// ReadsNow reports whether the output depends on the time.
func (g *Graph) ReadsNow() bool { return len(g.timed) > 0 }
