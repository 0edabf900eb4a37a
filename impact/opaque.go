package impact

// Opaque reports that the plan has no rule here, so that nothing is gained by showing it what waits.
func (p *Pending) Opaque() bool { return p.scan == nil }

// AddUnknown adds a change of which nothing can be said.
func (p *Pending) AddUnknown() { p.unknown = true }
