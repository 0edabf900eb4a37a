package core

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Keys of the store's state. docs/storage.md gives the layout of each; all belong to deltastore.FormatVersion.
const (
	schemaKey       = "schema"
	receiptsKey     = "receipts"
	intakeKey       = "intake"
	rejectsKey      = "rejects"
	destinationKey  = "destination"
	tierKey         = "tier"
	upstreamKey     = "upstream"
	budgetKey       = "budget"
	urgentKey       = "urgent"
	identityKey     = "identity"
	formerPrefix    = "former/"
	columnsPrefix   = "columns/"
	versionPrefix   = "version/"
	streamPrefix    = "stream/"
	blocksPrefix    = "blocks/"
	topicPrefix     = "t/"
	viewPrefix      = "view/"
	exportedPrefix  = "exported/"
	shapePrefix     = "alert/"
	alertKeyPrefix  = "k/"
	tallyPrefix     = "tally/"
	looksPrefix     = "looks/"
	heldPrefix      = "held/"
	distrustPrefix  = "distrust/"
	uniquePrefix    = "unique/"
	announcedPrefix = "announced/"
	schedulePrefix  = "schedule/"
)

// keyOf names a relation's or an alert's state. Names are the same in any case.
func keyOf(prefix, name string) string { return prefix + strings.ToLower(name) }

// saveNumbers stores a list of numbers as varints.
func (c *Core) saveNumbers(key string, numbers ...*int64) {
	stored := make([]byte, 0, 64)
	for _, n := range numbers {
		stored = binary.AppendVarint(stored, *n)
	}
	c.store.Set(key, stored)
}

// loadNumbers reads them back. Numbers that were not stored are left alone, so a list may grow at its end.
func (c *Core) loadNumbers(key string, numbers ...*int64) {
	r := row.Reader{Rest: c.store.Get(key)}
	for _, n := range numbers {
		if len(r.Rest) > 0 {
			*n = r.Varint()
		}
	}
}

// KeepSchema puts a copy of the SQL files in the store, with its next commit.
func KeepSchema(store *deltastore.Store, sources []sql.Source) {
	var stored []byte
	for _, source := range sources {
		stored = row.AppendString(row.AppendString(stored, source.Name), source.Text)
	}
	store.Set(schemaKey, stored)
}

// KeptSchema returns the SQL files that the store last ran under.
func KeptSchema(store *deltastore.Store) ([]sql.Source, error) {
	var sources []sql.Source
	r := row.Reader{Rest: store.Get(schemaKey)}
	for len(r.Rest) > 0 {
		sources = append(sources, sql.Source{Name: r.Text(), Text: r.Text()})
	}
	if r.Err != nil {
		return nil, fmt.Errorf("read the store's copy of the schema: %w", r.Err)
	}
	return sources, nil
}
