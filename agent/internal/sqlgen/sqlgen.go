// Package sqlgen makes random schemas, views and histories for tests. A seed always gives the same case.
//
// Every SELECT has one right answer: whatever depends on an order has a total one, and numbers
// are small multiples of a quarter, so that sums and products are exact. Values that need
// rounding, such as a variance, are passed on but never compared, grouped or sorted.
//
// The package evaluates nothing. All it knows of the answers is which rows of a stream are late.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Start is the time at which every history begins.
var Start = time.Date(2026, 3, 1, 22, 30, 0, 0, time.UTC)

// Case is a schema and a history.
type Case struct {
	Seed uint64
	// Mode is a value of maintenance.mode.
	Mode string
	// Views are the materialized ones.
	Views []*View
	Steps []Step

	relations []*relation
	// declared has the plain views too.
	declared []*View
}

// View is a named query.
type View struct {
	Name string
	// Key lists columns that tell its rows apart, if Keyed is set.
	Key   []int
	Keyed bool

	query        query
	materialized bool
	refresh      string
}

// Action is what a step does.
type Action uint8

// The actions. Read compares a view with its SELECT, and so refreshes it.
const (
	Change Action = iota
	Wait
	Restart
	Crash
	Read
)

// Step is one event of a history.
type Step struct {
	Action Action
	// Now is the time after the step.
	Now time.Time
	// SQL makes a change. Messages, if there are any, make the same one.
	SQL      string
	Messages []Message
	View     *View
	// Late counts, for a Read, each stream's late rows so far. It leaves out those with none.
	Late map[string]int64
}

// Message is an MQTT message.
type Message struct{ Topic, Payload string }

type generator struct {
	*rand.Rand
	*Case
	now   time.Time
	names int
	// named holds the views and CTEs that a FROM can use.
	named []query
}

// Generate returns the case of a seed.
func Generate(seed uint64) *Case {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 3)), Case: &Case{Seed: seed}, now: Start}
	g.Mode = g.oneOf("deferred", "deferred", "deferred", "eager", "recompute")
	g.declareRelations()
	if g.chance(35) {
		g.declareView(g.IntN(2), g.chance(60))
	}
	g.declareView(g.IntN(3), true)
	g.writeHistory()
	return g.Case
}

func (g *generator) declareView(depth int, materialized bool) {
	q := g.query(depth)
	v := &View{Name: g.name("v"), Key: q.key, Keyed: q.keyed, query: q, materialized: materialized}
	g.declared = append(g.declared, v)
	g.named = append(g.named, query{sql: mark(v.Name), columns: q.columns, size: q.size})
	if materialized {
		v.refresh = g.oneOf("", "", "", " REFRESH WHEN PENDING > 3", " REFRESH WHEN INTERVAL '15 minutes'")
		if numbers := ofKind(q.columns, approximate); len(numbers) > 0 && g.chance(30) {
			v.refresh = " REFRESH WHEN CHANGE(" + pick(g, numbers).sql + ") > 1"
		}
		g.Views = append(g.Views, v)
	}
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) oneOf(choices ...string) string { return pick(g, choices) }

// maybe returns text or nothing.
func (g *generator) maybe(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

// some returns up to n of the choices, in a random order.
func some[T any](g *generator, choices []T, n int) (chosen []T) {
	for _, i := range g.Perm(len(choices))[:min(n, len(choices))] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func list(items []string) string { return strings.Join(items, ", ") }
