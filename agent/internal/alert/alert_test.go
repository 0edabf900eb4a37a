package alert_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// In a form, ? stands for a digit and % for a letter.
var forms = []string{
	"PER id WHEN temp > ?",
	"PER id WHEN temp >= ? FOR INTERVAL '? seconds'",
	"PER id WHEN ? > temp FOR INTERVAL '? seconds' CLEAR WHEN temp >= ?",
	"PER id WHEN room = '%' AND temp <= ? FOR INTERVAL '? seconds'",
	"PER room WHEN room = '%' AND n = ? CLEAR WHEN room = '%' AND temp < ?",
	"WHERE room = '%' AND n < ? PER id WHEN temp > ? FOR INTERVAL '3 seconds'",
	"PER id WHEN temp > ? AND n <> 3 FOR to_seconds(n)",
	"PER id WHEN temp BETWEEN ? AND ?",
	"WHERE n IN (?, ?, ?) PER id WHEN temp < ? OR temp > ?",
	"WHERE room = '%' PER id WHEN SILENT FOR INTERVAL '1? seconds'",
	"PER id WHEN SILENT FOR INTERVAL '?.5 seconds'",
}

func withConstants(random *rand.Rand, form string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '?':
			return '0' + random.Int32N(10)
		case '%':
			return 'a' + random.Int32N(2)
		}
		return r
	}, form)
}

// randomRows has NULLs, late rows and repeated times.
func randomRows(random *rand.Rand, schema row.Schema, now *int64) (b *row.Batch, arrivals []alert.Arrival) {
	b = row.NewBatch(schema)
	for range 1 + random.IntN(6) {
		*now += random.Int64N(2) + random.Int64N(12)/11*8
		values := []row.Value{
			row.TextValue(withConstants(random, "%")), row.TimestampValue((*now - random.Int64N(5)/4*random.Int64N(9)) * row.Second),
			row.TextValue(withConstants(random, "%")), row.FloatValue(float64(random.IntN(10))), row.IntValue(random.Int64N(10)), row.TimestampValue(0),
		}
		if column := 2 + random.IntN(15); column < 5 {
			values[column] = row.Value{}
		}
		b.AppendRow(values, 1)
		arrivals = append(arrivals, alert.Arrival{Moment: at(*now), Replayed: random.IntN(10) == 0})
	}
	return b, arrivals
}

func TestGroupsPublishWhatSeparateAlertsWould(t *testing.T) {
	seeds := 6 * len(forms)
	if testing.Short() {
		seeds = len(forms)
	}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 9))
		var texts []string
		for i := range 24 {
			form := forms[(int(seed)+i/20)%len(forms)]
			texts = append(texts, fmt.Sprintf("CREATE ALERT a%d ON s %s PUBLISH TO 'a%[1]d';", i, withConstants(random, form)))
		}
		schema, s, models, now := load(t, texts...), newSite(), map[string]*model{}, int64(100)
		for step := range 120 {
			if step%10 == 0 {
				now += random.Int64N(3)
				must(t, s.open(reshuffle(random, schema.Alerts, models, now), at(now)))
			}
			b, arrivals := randomRows(random, schema.Streams[0].Columns, &now)
			s.Stream("s").Observe(b, arrivals)
			s.Tick(at(now))
			s.Save(at(now))
			for name, status := range s.Status {
				m := models[name]
				m.observe(b, arrivals)
				m.expireBefore(now*row.Second + 1)
				if got, want := byKey(s.published[name]), byKey(m.published); !slices.Equal(got, want) || status.Firing != m.firing() {
					t.Fatalf("seed %d, step %d, %s, %d firing:\n got %q\nwant %q", seed, step, name, status.Firing, got, want)
				}
				s.published[name], m.published = nil, nil
			}
		}
	}
}

// reshuffle picks the alerts for a restart, so that some leave their groups and others join afresh.
func reshuffle(random *rand.Rand, all []*catalog.Alert, models map[string]*model, now int64) (defs []*catalog.Alert) {
	same := len(models) > 0 && random.IntN(3) == 0
	for _, def := range all {
		if same && models[def.Name] == nil || !same && random.IntN(5) == 0 {
			delete(models, def.Name)
			continue
		}
		if defs = append(defs, def); models[def.Name] == nil {
			models[def.Name] = &model{def: def, keys: map[row.Value]*modelKey{}}
		}
		models[def.Name].restart(now * row.Second)
	}
	return defs
}

func (m *model) firing() (keys int64) {
	for _, k := range m.keys {
		if k.firing {
			keys++
		}
	}
	return keys
}

// byKey keeps the order of each key's changes, as timers that end together may complete in any order.
func byKey(changes []string) []string {
	return slices.SortedStableFunc(slices.Values(changes), func(a, b string) int { return strings.Compare(a[:3], b[:3]) })
}

func oneRow(schema *catalog.Catalog, seconds int64, temp float64) (*row.Batch, []alert.Arrival) {
	b := row.NewBatch(schema.Streams[0].Columns)
	b.AppendRow([]row.Value{row.TextValue("x"), row.TimestampValue(seconds * row.Second), {}, row.FloatValue(temp), {}, {}}, 1)
	return b, []alert.Arrival{{Moment: at(seconds)}}
}

func TestAGroupStoresOneSmallRecordAKey(t *testing.T) {
	var texts []string
	for i := range 2000 {
		texts = append(texts, fmt.Sprintf("CREATE ALERT a%d ON s PER id WHEN temp > %[1]d FOR INTERVAL '%[1]d seconds' PUBLISH TO 'a';", i))
	}
	schema, s := load(t, texts...), newSite()
	must(t, s.open(schema.Alerts, at(0)))
	s.Stream("s").Observe(oneRow(schema, 0, 1500))
	s.Stream("s").Observe(oneRow(schema, 999, 1500))
	s.Save(at(999))
	keys := slices.Collect(maps.Values(maps.Collect(s.store.Each("k/"))))
	if len(s.published) != 1000 || len(keys) != 1 || len(keys[0]) > 100 {
		t.Errorf("%d alerts fired, and the store has %q", len(s.published), keys)
	}
	must(t, s.open(nil, at(1000)))
	if len(s.store) != 0 {
		t.Errorf("%d values outlive their alerts", len(s.store))
	}
}

func TestRefusesALaterLayout(t *testing.T) {
	s := newSite()
	s.store["alert/#later"] = []byte{4}
	if err := s.open(nil, at(30)); err == nil || !strings.Contains(err.Error(), "alert format 4") {
		t.Errorf("got %v, want the version refused", err)
	}
}
