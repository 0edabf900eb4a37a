package bind

import (
	"strings"
	"sync"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// builtinSQL may gain columns in any release, since the rows are logged as JSON. Stored ids follow its order.
const builtinSQL = `
CREATE STREAM _alerts (
  ts TIMESTAMP FROM ARRIVAL EVENT TIME, id TEXT, alert TEXT, state TEXT, key TEXT,
  evidence TEXT FROM '$.row', changed_at TIMESTAMP FROM '$.at'
);
CREATE STREAM _health (
  ts TIMESTAMP FROM ARRIVAL EVENT TIME, reason TEXT, problem TEXT,
  version TEXT, config_hash TEXT, uptime_seconds BIGINT, clock TEXT,
  battery_percent DOUBLE, external_power BOOLEAN, tier TEXT,
  store_bytes BIGINT, store_full BOOLEAN, losses BIGINT, last_loss TEXT,
  subscribed BOOLEAN, messages BIGINT, rejected BIGINT, lost_rows BIGINT, last_message TIMESTAMP,
  pending_rows BIGINT, alerts_firing BIGINT, outbox_pending BIGINT, upstream_pending_bytes BIGINT,
  complete_until TIMESTAMP, relations TEXT
);`

// Builtins returns the streams that every schema has. They are shared, and must not be changed.
func Builtins() []*catalog.Stream {
	builtins.once.Do(func() {
		for _, source := range syntax.Split("built in", builtinSQL) {
			stmt, err := syntax.Parse(source)
			if err != nil {
				panic(err)
			}
			b := newBinder(&catalog.Catalog{}, source)
			b.own = &declaration{scratch: true}
			builtins.streams = append(builtins.streams, b.stream(stmt.(*syntax.CreateStream)))
		}
	})
	return builtins.streams
}

var builtins struct {
	once    sync.Once
	streams []*catalog.Stream
}

func lookupBuiltin(name string) (string, any) {
	if strings.HasPrefix(name, "_") {
		for _, s := range Builtins() {
			if strings.EqualFold(s.Name, name) {
				return s.Name, s
			}
		}
	}
	return "", nil
}

// refuseBuiltin stops a statement that would change a built-in stream.
func (b *binder) refuseBuiltin(name syntax.Name) {
	if declared, entry := lookupBuiltin(name.Text); entry != nil {
		b.fail(name, "%s is built in, and only the agent writes to it", declared)
	}
}
