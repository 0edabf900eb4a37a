package alert_test

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const stream = `CREATE STREAM s (id TEXT, ts TIMESTAMP EVENT TIME, room TEXT, temp DOUBLE, n BIGINT) WITH (topic = 's');`

type store map[string][]byte

func (s store) Set(name string, value []byte) { s[name] = slices.Clone(value) }
func (s store) Delete(name string)            { delete(s, name) }

func (s store) Each(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if strings.HasPrefix(name, prefix) && !yield(name, s[name]) {
				return
			}
		}
	}
}

// site is a set of alerts with its store, and what each alert has published.
type site struct {
	*alert.Set
	store     store
	published map[string][]string
}

func newSite() *site { return &site{store: store{}, published: map[string][]string{}} }

func load(t testing.TB, alerts ...string) *catalog.Catalog {
	schema, err := sql.Load([]sql.Source{{Name: "schema", Text: stream + strings.Join(alerts, "\n")}})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func (s *site) open(defs []*catalog.Alert, now alert.Moment) (err error) {
	s.Set, err = alert.Open(alert.Env{Store: s.store, GroupPrefix: "alert/", KeyPrefix: "k/", TallyPrefix: "r/", Emit: func(a *alert.Alert, c alert.Change) {
		name := a.Definition().Name
		s.published[name] = append(s.published[name], describe(c))
	}}, defs, now)
	return err
}

func describe(c alert.Change) string { return fmt.Sprint(c.Key, " ", c.Firing, c.Row, c.At, c.Seen) }

func at(seconds int64) alert.Moment {
	d := time.Duration(seconds) * time.Second
	return alert.Moment{Wall: seconds * row.Second, Mono: d, Listened: d}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
