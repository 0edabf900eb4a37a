package infer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// interests ranks what a first view should be about.
var interests = strings.Fields("temperature temp power watts humidity hum co2 pressure level moisture illuminance energy value")

// Starter is a schema to begin with.
type Starter struct {
	SQL     string
	Streams int
	View    string
	Alerts  []string
}

// Starter proposes the streams, and a view and alerts on the one that has the most telling reading.
func (s *Survey) Starter() Starter {
	var out Starter
	var groups []*group
	var taken names
	out.SQL, out.Streams, groups = s.propose(&taken)
	if out.Streams == 0 {
		return out
	}
	// Sparkplug's stream is the last, and the only one if there are no groups.
	best := &group{stream: taken[len(taken)-1], declared: []column{
		{name: "node", source: "TOPIC"}, {name: "metric", source: "TOPIC"}, {name: "time", eventTime: true}, {name: "value", kind: row.Float},
	}}
	for i, g := range groups {
		_, rank := g.measure()
		if _, most := best.measure(); i == 0 || rank > most || rank == most && len(g.topics) > len(best.topics) {
			best = g
		}
	}
	best.addStarters(&out, &taken)
	return out
}

// measure returns the stream's most telling number, or nil.
func (g *group) measure() (best *column, rank int) {
	for i, c := range g.declared {
		own := 1
		if at := slices.IndexFunc(interests, func(word string) bool { return hasWord(c.name, []string{word}) }); at >= 0 && !hasWord(c.name, []string{"color"}) {
			if own = 2 * (len(interests) - at); c.name == interests[at] {
				own++
			}
		}
		if c.kind.Numeric() && own > rank {
			best, rank = &g.declared[i], own
		}
	}
	return best, rank
}

func (g *group) addStarters(out *Starter, taken *names) {
	var keys []string
	var time, per, topic string
	for _, c := range g.declared {
		if c.eventTime {
			time = c.name
		} else if strings.HasPrefix(c.source, "TOPIC") {
			keys, topic = append(keys, c.name), topic+"/{"+c.name+"}"
		}
	}
	if len(keys) > 0 {
		per = " PER " + strings.Join(keys, ", ")
	}
	bucket := "time_bucket(INTERVAL '1 hour', " + time + ")"
	shown, where := "count(*) AS n", ""
	measure, _ := g.measure()
	if measure != nil {
		shown += fmt.Sprintf(",\n         avg(%s) AS mean, min(%[1]s) AS low, max(%[1]s) AS high", measure.name)
		where = " WHERE " + measure.name + " IS NOT NULL"
	}
	out.View = taken.claim("hourly", "view")
	out.SQL += fmt.Sprintf(`
-- A view is brought up to date when it is due and there is power for it, or when you ask.
CREATE MATERIALIZED VIEW %s AS
  SELECT %s AS hour, %s
  FROM %s%s
  GROUP BY ALL
  REFRESH WHEN INTERVAL '10 minutes'
  WITH (retention = '1 year');
`, out.View, strings.Join(append(keys, bucket), ", "), shown, g.stream, where)

	alert := func(name, comment, condition string) {
		name = taken.claim(name, "alert")
		out.Alerts = append(out.Alerts, name)
		out.SQL += fmt.Sprintf("\n-- %s\nCREATE ALERT %s ON %s%s\n  WHEN %s\n  PUBLISH TO %s;\n", comment, name, g.stream, per, condition, literal("alerts/"+name+topic))
	}
	if measure != nil {
		fire, clear := limits(measure)
		alert("high "+measure.name, "An alert goes out at once, whatever the battery says. The limit is a guess: set your own.",
			fmt.Sprintf("%s > %s CLEAR WHEN %[1]s <= %[3]s", measure.name, fire, clear))
	}
	silence := "1 hour"
	if g.zigbee {
		silence = "25 hours"
		if slices.ContainsFunc(g.declared, func(c column) bool { return c.name == "battery" && c.kind.Numeric() }) {
			alert("low battery", "Zigbee devices give their charge in percent.", "battery < 20 CLEAR WHEN battery >= 30")
		}
	}
	alert("gone quiet", "Fires for a device that has reported, and then stops.", "SILENT FOR INTERVAL '"+silence+"'")
}

// limits guesses thresholds that the reading that was seen does not cross.
func limits(measure *column) (fire, clear string) {
	seen, _ := strconv.ParseFloat(strings.Replace(strings.TrimRight(measure.example, " %°CFW"), ",", ".", 1), 64)
	limit := 100.0
	switch {
	case hasWord(measure.name, []string{"temp", "temperature"}):
		limit = 30
	case hasWord(measure.name, []string{"hum", "humidity"}):
		limit = 80
	case hasWord(measure.name, []string{"power", "watts", "co2"}):
		limit = 2000
	}
	if seen >= limit && seen < 1e15 {
		limit = 10 * math.Ceil(seen*1.25/10)
	}
	return strconv.FormatFloat(limit, 'f', 0, 64), strconv.FormatFloat(math.Floor(limit*0.95), 'f', 0, 64)
}
