package backfill

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/suggest"
	"github.com/crocoedge/crocoedge/internal/tablefile"
	"github.com/crocoedge/crocoedge/mqtt"
)

var (
	timeNames = strings.Fields("time timestamp ts datetime date tst last_changed last_seen zeit zeitstempel uhrzeit datum")
	// A time before this comes from a clock that was never set.
	earliest = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// mapping says where a stream's columns come from. A file's columns are the stream's, and then the topic.
type mapping struct {
	stream *catalog.Stream
	wanted []tablefile.Wanted
	// given holds each column's value for the rows that have none.
	given []row.Value
	now   int64
}

func newMapping(stream *catalog.Stream, o *Options, now int64) (*mapping, error) {
	m := &mapping{stream: stream, given: make([]row.Value, len(stream.Columns)), now: now}
	for i, c := range stream.Payload.Columns {
		w := tablefile.Wanted{Column: stream.Columns[i], Path: c.Source.Path, IsTime: i == stream.TimeColumn}
		if at := strings.LastIndexByte(w.Path, '.'); at > 0 && m.pathsEndingIn(w.Path[at:]) == 1 {
			w.Aliases = []string{w.Path[at:]}
		}
		if w.IsTime {
			w.Aliases = append(w.Aliases, timeNames...)
		} else if w.Hidden {
			w.Header = noHeader
		}
		m.wanted = append(m.wanted, w)
	}
	topic := tablefile.Wanted{Column: row.Column{Name: "topic", Type: row.Text, Hidden: true}}
	if stream.Columns.Index(topic.Name) >= 0 {
		topic.Header = noHeader
	}
	m.wanted = append(m.wanted, topic)
	for _, pair := range o.Columns {
		i, header, err := m.split("--column", pair)
		if err != nil {
			return nil, err
		}
		m.wanted[i].Header = header
	}
	for _, pair := range o.Values {
		i, text, err := m.split("--value", pair)
		if err == nil {
			m.given[i], err = tablefile.Value(text, stream.Columns[i].Type, o.Reading)
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// noHeader is a name that no file has.
const noHeader = "crocoedge has no header for this"

func (m *mapping) pathsEndingIn(step string) (count int) {
	for _, c := range m.stream.Payload.Columns {
		if strings.HasSuffix(strings.ToLower(c.Source.Path), strings.ToLower(step)) {
			count++
		}
	}
	return count
}

func (m *mapping) split(flag, pair string) (column int, text string, err error) {
	name, text, _ := strings.Cut(pair, "=")
	if text == "" {
		return 0, "", fmt.Errorf("%s %q: write the column's name, =, and the rest", flag, pair)
	}
	if column = m.stream.Columns.Index(strings.TrimSpace(name)); column < 0 {
		names := m.stream.Columns.Names()
		hint := suggest.Hint(name, names)
		if hint == "" {
			hint = "it has " + strings.Join(names, ", ")
		}
		return 0, "", fmt.Errorf("%s: the stream %s has no column %q; %s", flag, m.stream.Name, name, hint)
	}
	return column, text, nil
}

// missing lists the columns that a surveyed file leaves NULL, or says why it will not do.
func (m *mapping) missing(file *tablefile.History, partial bool) (names []string, err error) {
	others := ""
	if len(file.Unused) > 0 {
		others = " (the file has " + strings.Join(file.Unused[:min(len(file.Unused), 12)], ", ") + ")"
	}
	readings := 0
	for i, c := range m.stream.Payload.Columns {
		fromTopic := c.Source.Kind == payload.FromTopic
		switch header := m.wanted[i].Header; {
		case file.Found[i] && !fromTopic && i != m.stream.TimeColumn:
			readings++
		case file.Found[i], !m.given[i].IsNull(), fromTopic && file.Found[len(m.given)]:
		case header != "" && header != noHeader:
			return nil, fmt.Errorf("%s: there is no column %q%s", file.Name, header, others)
		case i == m.stream.TimeColumn:
			return nil, fmt.Errorf("%s: no column holds the time%s; name it with --column %s=HEADER", file.Name, others, c.Name)
		case fromTopic:
			return nil, fmt.Errorf("%s: the column %q comes from the topic, and the file has neither%s; give --value %[2]s=VALUE or --column %[2]s=HEADER", file.Name, c.Name, others)
		case c.Source.Kind != payload.FromArrival:
			names = append(names, c.Name)
		}
	}
	// Rows cannot be taken back, so a header that may be a column under another name stops the import.
	if len(names) > 0 && (others != "" || readings == 0) && !partial {
		return nil, fmt.Errorf("%s: no column is named %s%s; give --column %s=HEADER, or --partial to store NULL", file.Name, strings.Join(names, ", "), others, names[0])
	}
	return names, nil
}

// complete makes a row of the stream from one of the file, in place. A column of the arrival time stays NULL, unless the file has it.
func (m *mapping) complete(values []row.Value) ([]row.Value, error) {
	topic := len(m.given)
	for i, c := range m.stream.Payload.Columns {
		if values[i].IsNull() && c.Source.Kind == payload.FromTopic && !values[topic].IsNull() {
			levels, at := strings.Split(values[topic].S, "/"), c.Source.Level-1
			if at < 0 {
				at += len(levels) + 1
			}
			var err error
			if !mqttMatch(m.stream.Topic, values[topic].S) || at < 0 || at >= len(levels) {
				return nil, tablefile.Refuse(topic, "is not a topic of "+m.stream.Topic)
			} else if values[i], err = tablefile.Value(levels[at], c.Type, nil); err != nil {
				return nil, tablefile.Refuse(topic, fmt.Sprintf("cannot fill %s: %v", c.Name, err))
			}
		}
		if values[i].IsNull() {
			values[i] = m.given[i]
		}
	}
	switch at := values[m.stream.TimeColumn]; {
	case at.IsNull():
		return nil, tablefile.Refuse(m.stream.TimeColumn, "is no time, and every row needs one")
	case at.I < earliest:
		return nil, tablefile.Refuse(m.stream.TimeColumn, "is before 2001, so the clock was not set")
	case at.I > m.now+row.Day:
		return nil, tablefile.Refuse(m.stream.TimeColumn, "is more than a day ahead of this machine's clock")
	}
	return values[:topic], nil
}

// arrive fills in the arrival time.
func (m *mapping) arrive(values []row.Value) {
	for i, c := range m.stream.Payload.Columns {
		if c.Source.Kind == payload.FromArrival && values[i].IsNull() {
			values[i] = row.TimestampValue(m.now)
		}
	}
}

func mqttMatch(filter, topic string) bool {
	levels := strings.Split(filter, "/")
	for slices.Contains(levels, "{gateway}") {
		levels[slices.Index(levels, "{gateway}")] = "+"
	}
	return filter == "" || mqtt.Match(strings.Join(levels, "/"), topic)
}
