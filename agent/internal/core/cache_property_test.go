package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/sqlgen"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

// twins are two gateways with one history, of which only one has a cache.
type twins struct {
	t       *testing.T
	on, off *gateway
	random  *rand.Rand
	budget  int64
	panels  []string
	// seen counts what the histories have reached, by the words of EXPLAIN.
	seen map[string]int
}

func (w *twins) both(do func(g *gateway)) {
	do(w.on)
	do(w.off)
	w.checkBudget()
}

func (w *twins) checkBudget() {
	if bytes := w.on.Core.CacheBytes(); bytes > w.budget {
		w.t.Fatalf("the cache has %d bytes, and a budget of %d", bytes, w.budget)
	}
}

func (w *twins) pick(choices ...string) string { return choices[w.random.IntN(len(choices))] }

// outcome is an answer to the bit, or an error.
func outcome(result *report.Result, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var bits []byte
	for _, values := range rowsOf(result) {
		bits = row.AppendValues(bits, values)
	}
	return fmt.Sprintf("%v %s %q", result.Columns, show(result.Rows), bits)
}

func (w *twins) compare(query, got, wanted string) {
	w.t.Helper()
	if got != wanted {
		_, plan, _ := strings.Cut(outcome(w.on.attempt("EXPLAIN "+query, core.Fresh)), "cache: ")
		w.t.Fatalf("%s\nwith the cache: %.1500s\nwithout:        %.1500s\nit reads: %.600s", query, got, wanted, plan)
	}
	w.checkBudget()
}

func (w *twins) ask(query string) {
	w.t.Helper()
	if w.random.IntN(5) == 0 {
		plan := outcome(w.on.attempt("EXPLAIN "+query, core.Fresh))
		for _, word := range cacheUses {
			w.seen[word] += min(1, strings.Count(plan, word))
		}
	}
	w.compare(query, outcome(w.on.attempt(query, core.Fresh)), outcome(w.off.attempt(query, core.Fresh)))
}

var cacheUses = []string{"reads rows of", "reads roll-up of", "reads groups of", "reads the view", "that the range cuts"}

func (w *twins) query() string { return fillIn(w.random, w.pick(w.panels...), false) }

// overlap starts queries one after another, with messages between their slices.
func (w *twins) overlap() {
	var queries, wanted []string
	got := make([]string, 3)
	for i := range got {
		query := w.query()
		queries, wanted = append(queries, query), append(wanted, outcome(w.off.attempt(query, core.Fresh)))
		w.on.Core.Query(sql.Split(sql.Source{Name: "query", Text: query})[0], core.Fresh, func(r *report.Result, err error) { got[i] = outcome(r, err) })
		for range i + 1 + w.random.IntN(6) {
			w.on.Core.Work()
			w.checkBudget()
		}
		for _, m := range w.readings(3, row.Hour) {
			w.on.Core.Receive(&m)
			w.off.Core.Receive(&m)
		}
	}
	w.both((*gateway).settle)
	for i, query := range queries {
		w.compare(query, got[i], wanted[i])
	}
}

// readings returns messages whose times lie in a span up to now, and a few that are late, early or odd.
func (w *twins) readings(count int, span int64) (messages []mqtt.Message) {
	for i := range count {
		at := (w.on.wall - span*int64(count-1-i)/int64(count)) / (10 * row.Minute) * (10 * row.Minute)
		if w.random.IntN(20) == 0 {
			at += w.random.Int64N(3*row.Day) - 70*row.Hour
		}
		reading := func(kind string) string {
			temp := fmt.Sprint(float64(1200+w.random.IntN(1000)) / 100)
			if w.random.IntN(12) == 0 {
				temp = w.pick("null", "null", "0", "-0.0", "0.001", "12345678.9", "-17.5", "1e-7")
			} else if w.random.IntN(3000) == 0 {
				temp = w.pick("1e300", "1e-200", `"NaN"`)
			}
			return fmt.Sprintf(`{"ts":%d,"kind":%s,"temp":%s,"n":%s}`, at, kind, temp, w.pick("0", "1", "2", "3", "3", "4", "null"))
		}
		payload := "[" + reading(`"t"`) + "," + reading(w.pick(`"h"`, `"h"`, `"7"`, "null")) + "]"
		messages = append(messages, mqtt.Message{Topic: "s/" + w.pick("attic", "bath", "cellar", "annex"), Payload: []byte(payload), QoS: 1})
	}
	return messages
}

func (w *twins) arrive(count int, span time.Duration) {
	w.both(func(g *gateway) { g.wait(span) })
	messages := w.readings(count, span.Microseconds())
	w.both(func(g *gateway) {
		for _, m := range messages {
			g.Core.Receive(&m)
		}
		g.check(g.Core.Commit())
		g.settle()
	})
}

func (w *twins) schema() string {
	columns := w.pick("temp DOUBLE, n BIGINT", "temp DOUBLE, n BIGINT", "n BIGINT, spare TEXT, temp DOUBLE")
	schema := "CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, kind TEXT, " + columns + ") WITH (topic = 's/+', sync = false" +
		w.pick("", "", ", retention = '3 days'", ", lateness = '1 hour'") + `);
		CREATE TABLE rooms (room TEXT, zone TEXT, area DOUBLE);
		CREATE VIEW lately AS FROM readings WHERE ts > now() - INTERVAL '77 hours';`
	for i := range w.random.IntN(5) {
		query := w.pick(
			"SELECT room, kind, count(*), avg(temp), min(temp), max(temp), avg(n), median(temp), stddev(temp) FROM readings GROUP BY ALL HAVING count(*) > 99",
			"SELECT kind, date_trunc('day', ts), room, count(*), sum(temp), min(temp), max(temp), sum(n), max(kind) FROM readings GROUP BY ALL",
			"SELECT zone, kind, count(*), min(temp), max(temp), sum(n), avg(temp) FROM readings JOIN rooms USING (room) GROUP BY ALL",
			"SELECT zone, sum(temp * area), avg(temp - area), count(*), kind FROM rooms JOIN readings USING (room) GROUP BY ALL",
			"SELECT count(*), count(temp), sum(temp), min(temp), max(temp), sum(n) FROM readings")
		options := "sync = false"
		if strings.Contains(query, "date_trunc") {
			options += w.pick("", ", retention = '4 days'")
		}
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s REFRESH WHEN INTERVAL '5 minutes' WITH (%s);", i, query, options)
	}
	return schema
}

func (w *twins) settings() []string {
	w.budget = []int64{1, 5 << 10, 20 << 10, 100 << 10, 8 << 20, 8 << 20}[w.random.IntN(6)]
	return []string{"gateway=gw", fmt.Sprint("memory.cache=", w.budget), "cache.policy=" + w.pick("score", "learned", "lru", "lru", "hawc", "recycler")}
}

func (w *twins) step() {
	switch choice := w.random.IntN(100); {
	case choice < 68:
		w.ask(w.query())
	case choice < 72:
		w.overlap()
	case choice < 88:
		w.arrive(1+w.random.IntN(6), time.Duration(w.random.IntN(3000))*time.Second)
	case choice < 91:
		w.arrive(40, 14*time.Hour)
	case choice < 98:
		change := fillIn(w.random, w.pick("INSERT INTO rooms VALUES (<room>, {'wet'|'dry'|NULL}, <number> + 0.1)", "DELETE FROM rooms WHERE room = <room>",
			"UPDATE rooms SET area = area + 1.7, zone = 'wet' WHERE room = <room>", "INSERT INTO readings (room, ts, temp) VALUES (NULL, now() - <span>, 3)"), false)
		w.both(func(g *gateway) { g.query(change, core.Fresh) })
	case choice < 99 || w.random.IntN(3) > 0:
		schema := w.pick(w.on.schema, w.schema())
		w.on.settings = w.settings()
		w.both(func(g *gateway) { must(g.tryReload(schema, true)) })
	default:
		w.both((*gateway).restart)
	}
}

func newTwins(t *testing.T, seed uint64, seen map[string]int, schema func(*twins) string, wall int64) *twins {
	w := &twins{t: t, random: rand.New(rand.NewPCG(seed, 9)), seen: seen}
	text := schema(w)
	w.on = &gateway{t: t, dir: t.TempDir(), schema: text, wall: wall, percent: 100, settings: w.settings()}
	w.off = &gateway{t: t, dir: t.TempDir(), schema: text, wall: wall, percent: 100, settings: []string{"gateway=gw"}}
	w.both(func(g *gateway) {
		g.start()
		t.Cleanup(g.kill)
	})
	return w
}

func TestCachedAnswersEqualUncachedOnes(t *testing.T) {
	seen := map[string]int{}
	first, end := seeds(6)
	for seed := first; seed < end; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := newTwins(t, seed, seen, (*twins).schema, noon)
			for i := range uint64(4) {
				w.panels = append(w.panels, fillIn(w.random, cacheTemplates[(4*seed+i)%uint64(len(cacheTemplates))], true))
			}
			w.panels = append(w.panels, fillIn(w.random, likeTheViews, true))
			w.both(func(g *gateway) {
				g.query("INSERT INTO rooms VALUES ('attic', 'dry', 20.3), ('bath', 'wet', 6.1), ('bath', 'dry', 12.7), ('cellar', 'wet', 30)", core.Fresh)
			})
			w.arrive(300, 5*24*time.Hour)
			for range max(50, fewerIfShort(120)) {
				w.step()
			}
			seen["hits"] += int(w.on.status().Cache.Hits)
		})
	}
	t.Log(seen)
	if end-first >= 6 && slices.ContainsFunc(append(cacheUses, "hits"), func(word string) bool { return seen[word] == 0 }) {
		t.Errorf("the histories have not reached every use of the cache: %v", seen)
	}
}

// The generated views have the joins, subqueries and windows that the templates lack.
func TestCachedAnswersOfGeneratedSelects(t *testing.T) {
	var hits int64
	first, end := seeds(10)
	for seed := first; seed < end; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			p := &played{Case: sqlgen.Generate(seed)}
			w := newTwins(t, seed, map[string]int{}, func(*twins) string { return p.Schema() }, sqlgen.Start.UnixMicro())
			w.budget, w.on.settings = 8<<20, []string{"gateway=gw", "memory.cache=8MiB", "cache.policy=lru"}
			w.on.restart()
			for at, step := range p.Steps {
				if step.Action != sqlgen.Read {
					w.both(func(g *gateway) { g.check(p.play(g, at)) })
					continue
				}
				for range 3 {
					w.ask(p.Select(step.View, nil))
				}
				w.both(func(g *gateway) { g.query("FROM "+step.View.Name, core.Fresh) })
			}
			hits += w.on.status().Cache.Hits
		})
	}
	if t.Log(hits, "hits"); hits == 0 {
		t.Error("no answer came from the cache")
	}
}
