package core

// CacheBytes is that of Status, without the rest.
func (c *Core) CacheBytes() int64 { return c.caching.Bytes() }
