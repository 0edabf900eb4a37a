package core_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// world is all that was sent, with times in seconds.
type world struct {
	now    int64
	rooms  map[string][]sample
	limits map[string]float64
}

type sample struct {
	at   int64
	temp float64
}

// subject is a relation v with the columns room and x, and the plain way to find a room's values of x.
type subject struct {
	sql string
	x   func(w *world, room string) []float64
}

// null stands for NULL among temperatures and values of x.
const null = -1000

func temps(samples []sample, keep func(sample) bool) (kept []float64) {
	for _, s := range samples {
		if keep == nil || keep(s) {
			kept = append(kept, s.temp)
		}
	}
	return kept
}

func highest(group []float64) []float64 {
	if len(group) == 0 {
		return nil
	}
	return []float64{slices.Max(group)}
}

func average(group []float64) []float64 {
	var sum, count float64
	for _, temp := range group {
		if temp != null {
			sum, count = sum+temp, count+1
		}
	}
	if count == 0 {
		return highest(group)
	}
	return []float64{sum / count}
}

var subjects = []subject{
	{"SELECT room, avg(temp) AS x FROM readings GROUP BY room", func(w *world, room string) []float64 { return average(temps(w.rooms[room], nil)) }},
	{"SELECT room, time_bucket(INTERVAL '1 minute', ts) AS m, avg(temp) AS x FROM readings GROUP BY ALL", func(w *world, room string) (x []float64) {
		minutes := map[int64][]float64{}
		for _, s := range w.rooms[room] {
			minutes[s.at/60] = append(minutes[s.at/60], s.temp)
		}
		for _, group := range minutes {
			x = append(x, average(group)...)
		}
		return x
	}},
	{"SELECT room, avg(temp) AS x FROM readings GROUP BY room HAVING count(*) % 4 <> 0", func(w *world, room string) []float64 {
		if len(w.rooms[room])%4 == 0 {
			return nil
		}
		return average(temps(w.rooms[room], nil))
	}},
	{"SELECT room, avg(temp) AS x FROM readings GROUP BY room HAVING avg(temp) > 25", func(w *world, room string) []float64 {
		return slices.DeleteFunc(average(temps(w.rooms[room], nil)), func(x float64) bool { return x <= 25 })
	}},
	{"SELECT room, avg(temp) AS x FROM readings JOIN limits USING (room) WHERE temp < x GROUP BY room", func(w *world, room string) []float64 {
		limit, found := w.limits[room]
		return average(temps(w.rooms[room], func(s sample) bool { return found && s.temp != null && s.temp < limit }))
	}},
	{"SELECT room, max(temp) AS x FROM readings WHERE ts > now() - INTERVAL '12 seconds' GROUP BY room", func(w *world, room string) []float64 {
		return highest(temps(w.rooms[room], func(s sample) bool { return s.at > w.now-12 }))
	}},
	{"SELECT room, avg(temp) AS x FROM readings WHERE temp > 14 GROUP BY room", func(w *world, room string) []float64 {
		return average(temps(w.rooms[room], func(s sample) bool { return s.temp > 14 }))
	}},
	{"", func(w *world, room string) []float64 { // The table limits itself.
		if limit, found := w.limits[room]; found {
			return []float64{limit}
		}
		return nil
	}},
}

// rule is an alert, judged from all the rows after every message and every second.
type rule struct {
	name                            string
	perRoom, skipsC, resolveMissing bool
	// It fires above limit, and clears at or below clear.
	limit, clear float64
	hold         int64

	firing    map[string]bool
	since     map[string]int64
	published []string
}

func randomRule(random *rand.Rand, name, on string) (r *rule, sql string) {
	r = &rule{
		name: name, perRoom: random.IntN(4) > 0, skipsC: random.IntN(4) == 0, resolveMissing: random.IntN(2) == 0,
		limit: float64(24 + random.IntN(5)), hold: random.Int64N(2) * (1 + random.Int64N(9)), firing: map[string]bool{}, since: map[string]int64{},
	}
	r.clear = r.limit - float64(random.IntN(2))
	clause := func(present bool, format string, args ...any) string {
		return map[bool]string{true: fmt.Sprintf(format, args...)}[present]
	}
	return r, fmt.Sprint("CREATE ALERT ", name, " ON ", on, clause(r.skipsC, " WHERE room <> 'c'"), clause(r.perRoom, " PER room"),
		" WHEN x > ", r.limit, clause(r.hold > 0, " FOR INTERVAL '%d seconds'", r.hold), clause(r.clear < r.limit, " CLEAR WHEN x <= %v", r.clear),
		clause(r.resolveMissing, " ON MISSING RESOLVE"), " PUBLISH TO '", name, "/", clause(r.perRoom, "{room}"), "';")
}

func (r *rule) judge(x map[string][]float64, timers bool, now int64) {
	keys := map[string][]float64{}
	for room, values := range x {
		if key := map[bool]string{true: room}[r.perRoom]; room != "c" || !r.skipsC {
			keys[key] = append(keys[key], values...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		values := keys[key]
		meets := slices.ContainsFunc(values, func(x float64) bool { return x > r.limit })
		clears := !slices.ContainsFunc(values, func(x float64) bool { return x == null || x > r.clear }) && (len(values) > 0 || r.resolveMissing)
		if !meets {
			delete(r.since, key)
		} else if r.since[key] == 0 {
			r.since[key] = now
		}
		if !r.firing[key] && meets && (r.hold == 0 || (timers && now >= r.since[key]+r.hold)) {
			r.firing[key], r.published = true, append(r.published, r.name+"/"+key+" firing")
		} else if r.firing[key] && clears {
			r.firing[key], r.published = false, append(r.published, r.name+"/"+key+" resolved")
		}
	}
}
