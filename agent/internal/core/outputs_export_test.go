package core

// SetRetained is setRetained.
func (c *Core) SetRetained(topic string, payload []byte) { c.setRetained(topic, payload) }
