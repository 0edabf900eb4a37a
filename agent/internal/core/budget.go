package core

// budget counts the bytes that cross the link.
type budget struct{ used int64 }

// spendBytes counts bytes on the wire against upstream.budget. It holds nothing back.
func (c *Core) spendBytes(n int64) { c.upstream.budget.used += n }
