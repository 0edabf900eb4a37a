//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/internal/row"
)

// benchTPCHAgent replays the tables and their changes as JSON, a message a change, with all five views kept up.
func benchTPCHAgent(b *bench) {
	const scale, replacements = 0.02, 30_000
	var schema string
	var names [][]string
	for _, t := range tpchTables {
		statement, columns := t.fromTopic()
		schema, names = schema+statement, append(names, columns)
	}
	queries := tpchQueries(scale)
	for _, q := range queries {
		schema += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s REFRESH WHEN PENDING > 999 WITH (sync = false);\n", q.name, q.text)
	}
	data, changes, start := newTPCHData(scale), 0, time.Now().Add(-time.Hour)
	capture := rig.WriteCapture(b, func(yield func(rig.Message) bool) {
		send := func(table int, values []row.Value, weight int64) {
			m := tpchTables[table].message(names[table], values, weight)
			m.At = start.Add(time.Duration(changes) * 10 * time.Microsecond)
			changes++
			yield(m) // WriteCapture takes them all.
		}
		data.contents(send)
		data.change(replacements, send)
	})
	agent := rig.NewAgent(b, schema)
	replay := replayOnOneCore(b, agent, "--input", capture)
	b.figure("by wall time", float64(changes)/replay.Wall.Seconds(), "changes/s")
	b.figure("by CPU time", float64(changes)/replay.CPU().Seconds(), "changes/s")
	truth, status := tpchTruth(b, data), agent.Status()
	for _, q := range queries {
		b.figure(q.name+", refreshes", float64(status.Views[q.name].Refreshes), "")
		q.check(b, agent.Table("--fresh", "SELECT * FROM "+q.name), truth)
	}
}

// fromTopic declares the table with its key in the topic, so that an empty message deletes a row.
func (t tpchTable) fromTopic() (statement string, names []string) {
	columns := strings.Split(strings.Join(strings.Fields(t.columns), " "), ", ")
	for c, column := range columns {
		if names = append(names, strings.Fields(column)[0]); c < t.keys {
			columns[c] += fmt.Sprintf(" FROM TOPIC(%d)", c+2)
		}
	}
	return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s)) WITH (topic = '%s', sync = false);\n",
		t.name, strings.Join(columns, ", "), strings.Join(names[:t.keys], ", "), t.name+strings.Repeat("/+", t.keys)), names
}

func (t tpchTable) message(names []string, values []row.Value, weight int64) rig.Message {
	m := rig.Message{Topic: t.name}
	for c, v := range values {
		if c < t.keys {
			m.Topic += "/" + v.String()
		} else if weight > 0 {
			m.Payload = row.AppendJSON(fmt.Appendf(m.Payload, ",%q:", names[c]), v)
		}
	}
	if weight > 0 {
		m.Payload = append(m.Payload, '}')
		m.Payload[0] = '{'
	}
	return m
}
