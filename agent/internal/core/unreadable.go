package core

import (
	"fmt"
	"path/filepath"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/deltastore/base"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// RefuseNewer gives an error if the base tables or the outgoing files of a data directory have a newer format. It changes nothing.
func RefuseNewer(dataDir string) error {
	if err := spool.CheckFormat(filepath.Join(dataDir, "outgoing")); err != nil {
		return err
	}
	return base.CheckFormat(filepath.Join(dataDir, "base"))
}

// orAfresh gives an opening step a second try without the keys that it reads, which are set aside.
// Keys of a newer format are not damage, and stop the start.
func (c *Core) orAfresh(open func() error, what string, prefixes ...string) func() error {
	return func() error {
		cause := open()
		if cause == nil || newer.Is(cause) {
			return cause
		}
		var kept []byte
		for _, prefix := range prefixes {
			for key, value := range c.store.Each(prefix) {
				kept = row.AppendString(row.AppendString(kept, key), string(value))
				c.store.Delete(key)
			}
		}
		if err := open(); err != nil {
			return err // The keys were not the cause, and their deletion is never committed.
		}
		c.store.SetAside("keys-"+prefixes[0], kept)
		c.store.Note(deltastore.Loss{}, fmt.Sprintf("the stored state of %s cannot be read, and starts afresh: %s", what, shorten(cause.Error())))
		return nil
	}
}

// passDefinition goes on without a stored definition that does not parse. The key stays for a release that can read it.
func (c *Core) passDefinition(key string, stored []byte) {
	c.store.Note(deltastore.Loss{}, fmt.Sprintf("the stored definition %s cannot be read", key))
	if c.store.HasUnsettled() {
		c.store.SetAside(key, stored)
		c.damage.unreadDefinition = true
	}
	var id uint32
	_, _ = fmt.Sscanf(key, versionPrefix+"%d", &id)
	c.lastVersion = max(c.lastVersion, id)
}
