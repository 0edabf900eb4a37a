package sqlgen

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// tick is the grid of all times, coarse enough that rows often tie and fall on a window's edge.
const tick = 5 * time.Minute

func (g *generator) writeHistory() {
	// A relation that no view reads would only cost time.
	var selects string
	for _, v := range g.Views {
		selects += g.Select(v, nil)
	}
	read := slices.DeleteFunc(slices.Clone(g.relations), func(r *relation) bool { return !strings.Contains(selects, r.name+" ") })
	for _, r := range read {
		if g.chance(92) {
			g.insert(r, 4+g.IntN(5))
		}
	}
	for round := range 3 {
		for range g.IntN(3) + 3*min(round, 1) {
			g.event(pick(g, read))
		}
		for _, v := range g.Views {
			if round == 2 || g.chance(80) {
				g.read(v)
			}
		}
	}
}

func (g *generator) add(s Step) {
	s.Now = g.now
	g.Steps = append(g.Steps, s)
}

func (g *generator) read(v *View) {
	late := map[string]int64{}
	for _, r := range g.relations {
		if r.lateRows > 0 {
			late[r.name] = r.lateRows
		}
	}
	g.add(Step{Action: Read, View: v, Late: late})
}

func (g *generator) event(r *relation) {
	switch choice := g.IntN(100); {
	case choice < 22:
		g.now = g.now.Add(tick * time.Duration(1+g.IntN(8)))
		g.add(Step{Action: Wait})
	case choice < 30:
		g.add(Step{Action: Restart})
	case choice < 35:
		g.add(Step{Action: Crash})
	case choice < 60 || r.stream:
		g.insert(r, 1+g.IntN(4))
	case choice < 82:
		g.update(r)
	default:
		g.delete(r)
	}
}

func (g *generator) value(k kind) any {
	switch k {
	case integer:
		return g.IntN(6) - 1
	case double:
		return float64(g.IntN(20)-6) / 4
	case text:
		return g.oneOf("a", "b", "ab", "B")
	case boolean:
		return g.chance(60)
	}
	// Mostly recent, sometimes very late, and sometimes ahead of the clock.
	return g.now.Add(-tick * time.Duration(pick(g, []int{-3, 0, 0, 1, 1, 2, 2, 3, 4, 6, 7, 14})))
}

func literal(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + v + "'"
	case float64:
		return fmt.Sprint(v, "e0") // Without an exponent, DuckDB reads a DECIMAL.
	case time.Time:
		return stamp(v)
	}
	return fmt.Sprint(value)
}

func (g *generator) row(r *relation) []any {
	if r.last != nil && g.chance(12) {
		return r.last
	}
	r.last = make([]any, len(r.columns))
	for i, c := range r.columns {
		if slices.Contains(r.key, c.sql) || r.stream && c.sql == "ts" || !g.chance(r.nulls) {
			r.last[i] = g.value(c.kind)
		}
		// The last moment that is not late is where an operator would forget too soon.
		if c.sql == "ts" && r.lateness > 0 && !r.newest.IsZero() && g.chance(25) {
			r.last[i] = r.newest.Add(-r.lateness)
		}
	}
	return r.last
}

// isLate applies a stream's rule: a row is late if it is more than the lateness older than
// the newest before it, and no row counts as newer than its own arrival.
func (r *relation) isLate(ts, arrival time.Time) bool {
	if r.lateness > 0 && ts.Before(r.newest.Add(-r.lateness)) {
		r.lateRows++
		return true
	}
	if ts.After(arrival) {
		ts = arrival
	}
	if ts.After(r.newest) {
		r.newest = ts
	}
	return false
}

func (g *generator) insert(r *relation, rows int) {
	var tuples []string
	var messages []Message
	keys := map[string]bool{}
	for range rows {
		fields, key := map[string]any{}, ""
		var literals []string
		for i, value := range g.row(r) {
			fields[r.columns[i].sql], literals = value, append(literals, literal(value))
		}
		for _, name := range r.key {
			key += literal(fields[name])
		}
		// Engines differ on which of a statement's rows with one key wins.
		if r.key != nil && keys[key] {
			continue
		}
		keys[key] = true
		topic := r.name + "/" + key
		if ts, _ := fields["ts"].(time.Time); r.stream {
			topic, fields["late"] = r.name, r.isLate(ts, g.now)
			literals = append(literals, literal(fields["late"]))
		}
		payload, _ := json.Marshal(fields) // Plain values cannot fail.
		tuples, messages = append(tuples, "("+list(literals)+")"), append(messages, Message{topic, string(payload)})
	}
	verb := "INSERT"
	if r.key != nil {
		verb = g.oneOf("INSERT OR REPLACE", "INSERT OR REPLACE", "INSERT OR IGNORE")
	}
	if canSend := r.stream || r.byTopic && verb == "INSERT OR REPLACE"; !canSend || g.chance(30) {
		messages = nil
	}
	g.add(Step{SQL: verb + " INTO " + r.name + " VALUES " + list(tuples), Messages: messages})
}

// victims returns a condition that a few of a table's rows meet.
func (g *generator) victims() string {
	n := g.value(integer)
	return g.oneOf(fmt.Sprint("k = ", n), fmt.Sprint("a = ", n), "g = "+g.constant(text), "x > 2", "x < 0", "a IS NULL OR k = 0")
}

func (g *generator) update(r *relation) {
	free := slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return slices.Contains(r.key, c.sql) })
	var sets []string
	for _, c := range some(g, free, 1+g.IntN(2)) {
		value := literal(g.value(c.kind))
		if g.chance(15) {
			value = "NULL"
		} else if c.kind <= double && g.chance(40) {
			value = c.sql + g.oneOf(" + 1", " - 1")
		}
		sets = append(sets, c.sql+" = "+value)
	}
	g.add(Step{SQL: "UPDATE " + r.name + " SET " + list(sets) + g.maybe(90, " WHERE "+g.victims())})
}

func (g *generator) delete(r *relation) {
	if key := literal(g.value(integer)); r.byTopic && g.chance(50) {
		g.add(Step{SQL: "DELETE FROM " + r.name + " WHERE k = " + key, Messages: []Message{{Topic: r.name + "/" + key}}})
		return
	}
	g.add(Step{SQL: "DELETE FROM " + r.name + g.maybe(94, " WHERE "+g.victims())})
}
