package sqlgen

import (
	"fmt"
	"slices"
	"time"
)

// kind is a type, as far as the generator cares.
type kind uint8

const (
	integer kind = iota
	double
	text
	boolean
	moment
	date
	// approximate is a DOUBLE whose last digits may differ between engines.
	approximate
)

var typeNames = [...]string{"BIGINT", "DOUBLE", "TEXT", "BOOLEAN", "TIMESTAMPTZ"}

// column is an expression and its kind.
type column struct {
	sql  string
	kind kind
}

func ofKind(columns []column, kinds ...kind) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !slices.Contains(kinds, c.kind) })
}

func exact(columns []column) []column {
	return ofKind(columns, integer, double, text, boolean, moment, date)
}

func spell(columns []column) []string {
	texts := make([]string, len(columns))
	for i, c := range columns {
		texts[i] = c.sql
	}
	return texts
}

// relation is a stream or a table. Each has the columns k, g, a, x and ts, and some have more.
// A stream also has late, in which the generator notes its verdict; no view reads it.
type relation struct {
	name    string
	columns []column
	stream  bool
	key     []string
	// byTopic is set for a table that messages change too.
	byTopic bool
	// lateness is zero for none.
	lateness time.Duration
	nulls    int // percent

	newest   time.Time
	lateRows int64
	last     []any
}

func (g *generator) declareRelations() {
	for range 1 + g.IntN(2) {
		r := g.addRelation("t")
		r.key = pick(g, [][]string{nil, nil, {"k"}, {"k", "g"}})
		r.byTopic = len(r.key) == 1 && g.chance(50)
	}
	for range pick(g, []int{0, 1, 1, 2, 2}) {
		r := g.addRelation("s")
		r.stream, r.lateness = true, pick(g, []time.Duration{0, 10 * time.Minute, 10 * time.Minute, 30 * time.Minute})
	}
}

func (g *generator) addRelation(prefix string) *relation {
	columns := []column{{"k", integer}, {"g", text}, {"a", integer}, {"x", double}, {"ts", moment}}
	columns = append(columns, some(g, []column{{"y", double}, {"f", boolean}}, g.IntN(3))...)
	r := &relation{name: g.name(prefix), columns: some(g, columns, len(columns)), nulls: pick(g, []int{0, 10, 10, 25})}
	g.relations = append(g.relations, r)
	return r
}

// definitions spells the columns, some with a suffix, and the key.
func (r *relation) definitions(suffixes map[string]string) string {
	var parts []string
	for _, c := range r.columns {
		parts = append(parts, c.sql+" "+typeNames[c.kind]+suffixes[c.sql])
	}
	if r.stream {
		parts = append(parts, "late BOOLEAN")
	}
	if r.key != nil {
		parts = append(parts, "PRIMARY KEY ("+list(r.key)+")")
	}
	return list(parts)
}

func (r *relation) declaration() string {
	switch {
	case r.stream:
		options := "topic = '" + r.name + "'"
		if r.lateness > 0 {
			options += fmt.Sprintf(", lateness = '%.0f minutes'", r.lateness.Minutes())
		}
		return fmt.Sprintf("CREATE STREAM %s (%s) WITH (%s)", r.name, r.definitions(map[string]string{"ts": " EVENT TIME"}), options)
	case r.byTopic:
		return fmt.Sprintf("CREATE TABLE %s (%s) WITH (topic = '%[1]s/+')", r.name, r.definitions(map[string]string{"k": " FROM TOPIC(2)"}))
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", r.name, r.definitions(nil))
}
