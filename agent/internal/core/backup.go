package core

import "github.com/crocoedge/crocoedge/deltastore"

// Freeze returns the store's files as of a commit of all that has come, or on a full disk as of the last commit.
func (c *Core) Freeze() (*deltastore.Frozen, error) {
	_ = c.Commit() // It logs a failure.
	return c.store.Freeze()
}

// forgetOriginal keeps a restored backup from writing upstream under the names of the store that it was made of.
func (c *Core) forgetOriginal() {
	if !c.store.Restored() {
		return
	}
	c.store.Delete(identityKey)
	for key := range c.store.Each(formerPrefix) {
		c.store.Delete(key)
	}
}

// finishOpening commits what the start has changed. A backup keeps its new id only once an agent has run on it.
func (c *Core) finishOpening() error {
	if err := c.Commit(); deltastore.NoSpace(err) {
		return nil // A full disk must not keep the agent from starting. The commit is tried again.
	} else if err != nil || !c.store.Restored() || !c.watchful() {
		return err
	}
	c.log.Warn("the store is a restored backup, and goes on under a new id", "store", c.store.ID())
	return c.store.Adopt()
}
