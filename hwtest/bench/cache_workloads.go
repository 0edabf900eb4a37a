//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const cacheSchema = homeStream + `CREATE TABLE rooms (room TEXT PRIMARY KEY, zone TEXT, area DOUBLE) WITH (sync = false);
CREATE TABLE metrics (metric TEXT PRIMARY KEY, unit TEXT, high DOUBLE) WITH (sync = false);`

const cacheTables = `INSERT INTO rooms VALUES ('Bathroom', 'wet', 6.2), ('Toilet', 'wet', 2.4), ('Kitchen', 'wet', 9.8),
	('Room1', 'dry', 14.5), ('Room2', 'dry', 18.1), ('Room3', 'dry', 24.7);
INSERT INTO metrics VALUES ('Temperature', '°C', 23), ('ThermostatTemperature', '°C', 25), ('Humidity', '%', 60), ('Brightness', 'lx', 500)`

var (
	homeRooms   = []string{"Kitchen", "Room1", "Bathroom", "Room2", "Room3", "Toilet"}
	homeMetrics = []string{"Temperature", "Humidity", "Brightness", "ThermostatTemperature"}
)

// In these, $last(d) is the d days up to the newest reading, to the second, and $dates some whole days of the past.
var (
	dashboardPanels = []string{
		`SELECT room, arg_max(value, ts) AS latest FROM readings WHERE metric = 'Temperature' AND $last(1) GROUP BY room`,
		`SELECT time_bucket(INTERVAL '1 hour', ts) AS slot, room, avg(value) FROM readings WHERE metric = 'Temperature' AND $last(1) GROUP BY ALL ORDER BY ALL`,
		`SELECT time_bucket(INTERVAL '3 hours', ts) AS slot, avg(value), min(value), max(value) FROM readings WHERE metric = $metric AND room = $room AND $last(7) GROUP BY ALL ORDER BY ALL`,
		`SELECT date_trunc('day', ts) AS slot, room, avg(value) FROM readings WHERE metric = 'Humidity' AND $last(30) GROUP BY ALL ORDER BY ALL`,
		`SELECT zone, metric, avg(value), count(*) FROM readings JOIN rooms USING (room) WHERE $last(7) GROUP BY ALL`,
		`SELECT room, count(*) AS damp FROM readings WHERE metric = 'Humidity' AND value > 60 AND $last(30) GROUP BY room ORDER BY damp DESC LIMIT 3`,
		`SELECT room, median(value) FROM readings WHERE metric = 'Brightness' AND $last(1) GROUP BY room`,
		`SELECT ts, value FROM readings WHERE metric = $metric AND room = $room AND $last(0.25) ORDER BY ts`,
	}
	adHocJoins = []string{
		`SELECT zone, avg(value), max(value) FROM readings JOIN rooms USING (room) WHERE metric = $metric AND $dates GROUP BY zone`,
		`SELECT room, corr(t.mean, h.mean) FROM (SELECT room, date_trunc('hour', ts) AS slot, avg(value) AS mean FROM readings WHERE metric = 'Temperature' AND $dates GROUP BY ALL) t
			JOIN (SELECT room, date_trunc('hour', ts) AS slot, avg(value) AS mean FROM readings WHERE metric = $metric AND $dates GROUP BY ALL) h USING (room, slot) GROUP BY room`,
		`SELECT room, count(*) FROM readings JOIN metrics USING (metric) WHERE value > high AND metric = $metric AND $dates GROUP BY room`,
		`SELECT count(*), avg(t.value - h.value) FROM readings t JOIN readings h USING (room, ts) WHERE t.metric = 'Temperature' AND h.metric = 'Humidity' AND room = $room`,
		`SELECT avg(t.value - s.value) FROM (FROM readings WHERE metric = 'Temperature' AND room = $room AND $dates) t
			ASOF JOIN (FROM readings WHERE metric = 'SetpointHistory') s ON t.room = s.room AND t.ts >= s.ts`,
		`SELECT zone, unit, hour(ts), avg(value) FROM readings JOIN rooms USING (room) JOIN metrics USING (metric) WHERE metric = $metric GROUP BY ALL`,
		`SELECT zone, sum(value * area) / sum(area) FROM readings JOIN rooms USING (room) WHERE metric = $metric GROUP BY zone`,
		`SELECT zone, quantile_cont(value, 0.9) FROM readings JOIN rooms USING (room) WHERE metric = $metric AND $dates GROUP BY zone`,
		`SELECT room, count(*) FROM readings JOIN (SELECT room, avg(value) AS mean FROM readings WHERE metric = $metric GROUP BY room) USING (room)
			WHERE metric = $metric AND value > mean AND $last(7) GROUP BY room`,
		`SELECT ts, zone, value FROM readings JOIN rooms USING (room) WHERE metric = $metric AND $dates ORDER BY value DESC, ts, zone LIMIT 10`,
	}
)

// cacheWorkload returns the queries of one round, in the first half of the day (0) or the second (1).
type cacheWorkload func(w *asker, half int) []string

// asker makes up queries from a seed.
type asker struct {
	*rand.Rand
	now time.Time
	// joins are those in order of popularity.
	joins []string
}

func newAsker(seed uint64) *asker {
	w := &asker{Rand: rand.New(rand.NewPCG(seed, 9))}
	for _, i := range w.Perm(len(adHocJoins)) {
		w.joins = append(w.joins, adHocJoins[i])
	}
	return w
}

// skewed picks the k-th of a list in proportion to 1/k^1.3.
func (w *asker) skewed(list []string) string {
	return list[rand.NewZipf(w.Rand, 1.3, 1, uint64(len(list)-1)).Uint64()]
}

func (w *asker) fillIn(template string) string {
	stamp := func(t time.Time) string { return "TIMESTAMP '" + t.UTC().Format(time.DateTime) + "'" }
	first := w.now.Truncate(24*time.Hour).AddDate(0, 0, -7-w.IntN(50))
	pairs := []string{
		"$room", "'" + w.skewed(homeRooms) + "'", "$metric", "'" + w.skewed(homeMetrics) + "'",
		"$dates", "ts >= " + stamp(first) + " AND ts < " + stamp(first.AddDate(0, 0, 3+w.IntN(20))),
	}
	for _, days := range []float64{0.25, 1, 7, 30} {
		pairs = append(pairs, fmt.Sprintf("$last(%v)", days), "ts BETWEEN "+stamp(w.now.Add(-time.Duration(days*24)*time.Hour))+" AND "+stamp(w.now))
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

func dashboard(w *asker, _ int) (queries []string) {
	for _, panel := range dashboardPanels {
		queries = append(queries, w.fillIn(panel))
	}
	return queries
}

func skewedJoins(w *asker, _ int) (queries []string) {
	for range 5 {
		queries = append(queries, w.fillIn(w.skewed(w.joins)))
	}
	return queries
}

// shifting turns from some joins and half the dashboard to the other joins and the other half.
func shifting(w *asker, half int) []string {
	joins, panels := w.joins[5*half:][:5], dashboardPanels[4*half:][:4]
	return []string{w.fillIn(w.skewed(joins)), w.fillIn(w.skewed(joins)), w.fillIn(panels[w.IntN(4)]), w.fillIn(panels[w.IntN(4)])}
}

// neverRepeating differs each time in what it groups by and filters on, and reads all of history.
func neverRepeating(w *asker, _ int) []string {
	return []string{fmt.Sprintf("SELECT metric, value > %v, %s(value + %v) FROM readings WHERE value <> %v GROUP BY ALL",
		100*w.Float64(), []string{"sum", "avg", "max", "stddev"}[w.IntN(4)], w.Float64(), w.Float64())}
}
