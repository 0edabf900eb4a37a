package core_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// In a template, {a|b} is chosen once for a panel, and <name> anew at each of its queries.
var (
	cacheTemplates = []string{
		"SELECT {room|kind|room, kind|upper(room)|n % 2}, <calls> FROM readings WHERE <range> AND <filter> GROUP BY ALL",
		"SELECT <bucket> AS slot, <calls> FROM readings WHERE <range> AND <filter> GROUP BY ALL {|ORDER BY 2 DESC LIMIT 5|HAVING count(*) > 2}",
		"SELECT room, <bucket>, <calls> FROM readings WHERE <range> GROUP BY ALL",
		"SELECT <calls> FROM readings WHERE <filter> {|AND <range>}",
		"SELECT {room|temp|1 / temp|<bucket>}, <calls>, {<whole>|count(*)} FROM readings WHERE <filter> GROUP BY ALL",
		"SELECT room, <whole> FROM readings WHERE kind = <kind> AND <range> GROUP BY ALL",
		"SELECT <whole> FROM readings WHERE kind = <kind> AND room = <room>",
		"SELECT DISTINCT {room|kind, n} FROM readings WHERE <range>",
		"SELECT {*|ts, temp|room, 1 / temp} FROM readings WHERE <range> AND <filter> {|LIMIT 7|ORDER BY n LIMIT 9}",
		"SELECT zone, <calls> FROM readings {JOIN|JOIN|LEFT JOIN} rooms USING (room) WHERE <range> AND <filter> {|AND area > 10} GROUP BY ALL",
		"SELECT zone, sum(temp * area), avg(temp - area), count(*) FROM rooms JOIN readings USING (room) WHERE <filter> {|AND <range>} GROUP BY ALL",
		"SELECT zone, <whole>, sum(area) FROM rooms {JOIN|FULL JOIN} readings USING (room) WHERE kind = <kind> GROUP BY ALL",
		"SELECT a.room, sum(a.temp - b.temp), {count(*)|corr(a.temp, b.temp)} FROM readings a JOIN readings b USING (room, ts) WHERE a.kind = 't' AND b.kind = <kind> {|AND <range>} GROUP BY ALL",
		"SELECT * FROM (SELECT room, <bucket> AS slot, <calls> FROM readings WHERE kind = 't' AND <range> GROUP BY ALL) a {JOIN|FULL JOIN} (SELECT room, max(temp) FROM readings WHERE <filter> GROUP BY ALL) b USING (room) {|JOIN rooms USING (room)}",
		"SELECT ts, zone FROM readings JOIN rooms USING (room) WHERE <range> AND temp > (SELECT avg(temp) FROM readings WHERE <filter>)",
		"SELECT a.ts, b.n FROM (FROM readings WHERE kind = 't' AND <range>) a ASOF JOIN (FROM readings WHERE <filter>) b ON a.room = b.room AND a.ts > b.ts",
		"SELECT n FROM readings WHERE <filter> AND <range> UNION ALL SELECT count(*) FROM readings WHERE <range>",
		"WITH some_rows AS (FROM readings WHERE <filter>) SELECT room, count(*) / (SELECT count(*) FROM some_rows) FROM some_rows WHERE <range> GROUP BY ALL",
		"SELECT room, <calls> FROM lately WHERE <filter> GROUP BY ALL",
		"SELECT room, {sum(n * 2305843009213693952) FROM readings WHERE n < 4|sum(kind::BIGINT) FROM readings WHERE kind = <kind>|count(*) FROM readings WHERE n * 2305843009213693952 > 0} AND <range> GROUP BY ALL",
		"SELECT max(total), count(*) FROM (SELECT <bucket>, sum(temp) AS total FROM readings WHERE <range> GROUP BY ALL)",
		"SELECT zone, {sum(area)|min(room)} FROM rooms GROUP BY ALL",
	}
	likeTheViews = "SELECT {room, |kind, |kind, room, |}{count(*)|avg(temp)|sum(temp)|sum(n)}, {min(temp)|max(temp)|count(temp)} FROM readings " +
		"{||JOIN rooms USING (room)} WHERE {true|kind = <kind>|room <> <room>|ts >= date_trunc('day', now() - <span>)|ts > now() - <span>} GROUP BY ALL"
	// A part that starts with = stays the same for a panel.
	cacheParts = map[string]string{
		"calls": "=<call>, <call>",
		"call": "={count(*)|count(temp)|sum(temp)|avg(temp)|avg(temp)|min(temp)|max(temp)|sum(n)|avg(n)|max(kind)|arg_max(temp, ts)|arg_min(room, temp)|" +
			"last(temp ORDER BY n)|first(n ORDER BY temp) FILTER (WHERE n > 1)|avg(temp) FILTER (WHERE n > 2)|sum(temp * n)}",
		"whole":  "={median(temp)|stddev(temp)|count(DISTINCT n)|mode(temp)|regr_count(temp, n)}",
		"bucket": "={time_bucket(INTERVAL '1 hour', ts)|time_bucket(INTERVAL '6 hours', ts)|time_bucket(INTERVAL '90 minutes', ts)|date_trunc('day', ts)|date_trunc('week', ts)|ts::DATE|hour(ts)|time_bucket(INTERVAL '1 day', ts, 'Asia/Kolkata')}",
		"range": "={ts > now() - <span>|ts >= now() - <span>|ts BETWEEN now() - <span> AND now()|ts >= date_trunc('day', now() - <span>)|" +
			"ts >= now() - INTERVAL '4 days' AND ts < now() - <span>|ts <= date_trunc('hour', now() - <span>)|true}",
		"filter": "={kind = <kind>|kind = <kind>|room = <room>|room IN (<room>, <room>)|room <> <room> AND kind = <kind>|temp > <number>|temp <= <number>|n = 3|room LIKE 'a%' OR n > 3|kind IS NULL|true}",
		"span":   "{INTERVAL '3 hours'|INTERVAL '1 day'|INTERVAL '1 day'|INTERVAL '50 hours'|INTERVAL '80 hours'}",
		"kind":   "{'t'|'t'|'h'|'7'|'none'}",
		"room":   "{'attic'|'bath'|'cellar'|'nowhere'}",
		"number": "{0|15|17.5|20}",
	}
	choicePattern = regexp.MustCompile(`\{[^{}]*\}`)
	partPattern   = regexp.MustCompile(`<[a-z]+>`)
)

// fillIn makes the choices in a text. For a panel it leaves those that change from query to query.
func fillIn(random *rand.Rand, text string, panel bool) string {
	text = choicePattern.ReplaceAllStringFunc(text, func(braced string) string {
		choices := strings.Split(braced[1:len(braced)-1], "|")
		return choices[random.IntN(len(choices))]
	})
	return partPattern.ReplaceAllStringFunc(text, func(name string) string {
		part, fixed := strings.CutPrefix(cacheParts[name[1:len(name)-1]], "=")
		if panel && !fixed {
			return name
		}
		return fillIn(random, part, panel)
	})
}
