package bind

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

var (
	topicOptions  = []string{"topic", "format", "rows", "timezone", "decimal", "delimiter", "rebirth"}
	streamOptions = slices.Concat(topicOptions, []string{"max_age", "on_bad_time", "lateness", "unique"}, relationOptions)
)

func (b *binder) stream(e *syntax.CreateStream) *catalog.Stream {
	set := b.options(e.Options, streamOptions)
	s := &catalog.Stream{Relation: b.relation(e.Name, set), Payload: b.payloadOptions(set), Lateness: b.lateness(set)}
	s.Retention = b.durationOption(set, "retention")
	if topic := b.text(set, "topic"); topic != nil {
		s.Topic = b.topicFilter(topic)
	} else if !b.own.scratch {
		b.failHint(e.Name, "add WITH (topic = 'sensors/+/env')", "the stream %q has no topic", e.Name.Text)
	}
	s.TimeColumn = len(e.Columns)
	for i, def := range e.Columns {
		b.limitCount(def.Name, i+1, "columns")
		if def.EventTime {
			if s.TimeColumn < i {
				b.fail(def.Name, "a stream has one EVENT TIME column, and %q is that already", s.Columns[s.TimeColumn].Name)
			}
			s.TimeColumn = i
		}
		addColumn(s, b.streamColumn(s, def))
	}
	addColumn(s, arrivalColumn)
	s.Payload.RejectBadTime = b.choice(set, "on_bad_time", "arrival", "reject") == "reject"
	if s.Payload.RejectBadTime && s.TimeColumn == len(e.Columns) {
		b.failHint(set["on_bad_time"].Name, "mark the device's time with EVENT TIME", "on_bad_time needs an EVENT TIME column")
	}
	s.Unique = b.uniqueColumns(s, b.text(set, "unique"))
	b.validatePayload(e.Name, e.Columns, set, s.Payload)
	s.Where = b.condition(clause{scope: newScope(s.Name, s.Columns), name: "a stream's WHERE"}, e.Where)
	return s
}

// uniqueColumns resolves a list of names, each of which may be in double quotes.
func (b *binder) uniqueColumns(s *catalog.Stream, list *syntax.Literal) (columns []int) {
	if list == nil {
		return nil
	}
	reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(list.Text, "\n", " ")))
	reader.TrimLeadingSpace = true
	names, err := reader.Read()
	if err != nil {
		b.failHint(list, "write it like unique = 'device, seq'", "the option unique needs a list of columns")
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		i := s.Columns.Index(name)
		switch {
		case i < 0:
			b.failHint(list, choices(name, s.Columns[:len(s.Columns)-1].Names()), "%s has no column %q", s.Name, name)
		case s.Payload.Columns[i].Source.Kind == payload.FromArrival:
			b.fail(list, "%q is the arrival time, which differs for a repeat, so it cannot be in unique", name)
		case slices.Contains(columns, i):
			b.fail(list, "the column %q is named twice", name)
		}
		columns = append(columns, i)
	}
	return columns
}

// lateness may be zero, unlike other durations.
func (b *binder) lateness(set options) int64 {
	value := b.text(set, "lateness")
	if value == nil {
		return plan.NoLimit
	}
	if span, err := expr.ParseInterval(value.Text); err == nil && span == (row.Span{}) {
		return 0
	}
	return b.durationOption(set, "lateness").Microseconds()
}

var arrivalColumn = payload.Column{Name: catalog.ArrivalColumn, Type: row.Timestamp, Source: payload.Source{Kind: payload.FromArrival}}

func addColumn(s *catalog.Stream, c payload.Column) {
	s.Columns = append(s.Columns, row.Column{Name: c.Name, Type: c.Type, Hidden: c == arrivalColumn})
	s.Payload.Columns = append(s.Payload.Columns, c)
}

func (b *binder) payloadOptions(set options) payload.Spec {
	spec := payload.Spec{
		Format:       b.choice(set, "format", payload.Formats()...),
		DecimalComma: b.choice(set, "decimal", ".", ",") == ",",
		MaxAge:       b.durationOption(set, "max_age").Microseconds(),
	}
	spec.Rebirth = b.sparkplugOptions(set, spec.Format)
	if rows := b.text(set, "rows"); rows != nil {
		if spec.Format == "text" {
			b.fail(set["rows"].Name, "a text payload is one value, so it has no rows")
		}
		spec.Rows = b.path(rows)
		b.check(set["rows"].Name, payload.Validate(spec))
	}
	if delimiter := b.text(set, "delimiter"); delimiter != nil {
		if spec.Format != "csv" {
			b.failHint(set["delimiter"].Name, "add format = 'csv'", "the format %s has no delimiter", spec.Format)
		}
		if spec.Delimiter = delimiter.Text; spec.Delimiter == `\t` || fold(spec.Delimiter) == "tab" {
			spec.Delimiter = "\t"
		}
		b.check(delimiter, payload.CheckDelimiter(spec.Delimiter))
	}
	if zone := b.text(set, "timezone"); zone != nil {
		spec.Timezone = zone.Text
	}
	return spec
}

// validatePayload has the decoder check the spec, and then finds the part that it objects to.
func (b *binder) validatePayload(name syntax.Name, defs []syntax.ColumnDef, set options, spec payload.Spec) {
	err := payload.Validate(spec)
	if err == nil {
		return
	}
	part := spec
	if part.Columns = []payload.Column{arrivalColumn}; spec.Timezone != "" {
		b.check(set["timezone"].Value, payload.Validate(part))
	}
	for i, def := range defs {
		part.Columns = spec.Columns[i : i+1]
		b.check(def.Name, payload.Validate(part))
	}
	b.check(name, err)
}

func (b *binder) streamColumn(s *catalog.Stream, def syntax.ColumnDef) payload.Column {
	c := payload.Column{Name: def.Name.Text, Type: b.columnType(def.Type), EventTime: def.EventTime}
	b.checkReserved(def.Name, c.Name, fmt.Sprintf("choose another name, and read the field with FROM '$.%s'", c.Name))
	switch {
	case s.Columns.Index(c.Name) >= 0:
		b.fail(def.Name, "the column %q is declared twice", c.Name)
	case def.PrimaryKey || def.NotNull || def.Default != nil:
		b.failHint(def.Name, "a stream's WHERE can drop rows with NULL", "a stream's column takes no PRIMARY KEY, NOT NULL or DEFAULT")
	case c.EventTime && c.Type != row.Timestamp:
		b.fail(def.Type, "an EVENT TIME column must be TIMESTAMP, not %s", c.Type)
	case c.Type == row.Date || c.Type == row.Interval:
		b.failHint(def.Type, convertInView, "a stream's column cannot be %s", c.Type)
	}
	c.Source = b.columnSource(s.Topic, s.Payload.Format, def, c.Type)
	return c
}

const convertInView = "use TIMESTAMP, TEXT or a number, and convert it in a view"

func (b *binder) columnSource(topic, format string, def syntax.ColumnDef, t row.Type) payload.Source {
	from := def.From
	if from == nil {
		if format == "text" {
			b.failHint(def.Name, "read the whole payload with FROM '$'", "a text payload has no field %q", def.Name.Text)
		}
		return payload.Source{}
	}
	switch from.Kind {
	case "TOPIC":
		return payload.Source{Kind: payload.FromTopic, Level: b.topicLevel(topic, from.Value)}
	case "ARRIVAL":
		if t != row.Timestamp {
			b.fail(def.Type, "a column FROM ARRIVAL must be TIMESTAMP, not %s", t)
		}
		return payload.Source{Kind: payload.FromArrival}
	}
	source := payload.Source{Kind: payload.FromPath, Path: b.path(from.Value)}
	if format == "text" && source.Path != "$" {
		b.failHint(from.Value, "read the whole payload with FROM '$', or set format = 'json'", "a text payload has no fields")
	}
	if from.Kind == "ROOT" {
		source.Kind = payload.FromRoot
	}
	return source
}

func (b *binder) path(l *syntax.Literal) string {
	if !strings.HasPrefix(l.Text, "$") {
		b.failHint(l, fmt.Sprintf("did you mean '$.%s'?", l.Text), "a path starts with $")
	}
	b.check(l, payload.CheckPath(l.Text))
	return l.Text
}

func (b *binder) topicLevel(filter string, l *syntax.Literal) int {
	level, err := strconv.ParseInt(l.Text, 10, 16)
	if err != nil || level == 0 {
		b.failHint(l, "levels count from 1, or from -1 at the end", "%s is not a topic level", l.Text)
	}
	if levels := strings.Count(filter, "/") + 1; filter != "" && !strings.HasSuffix(filter, "#") && max(level, -level) > int64(levels) {
		b.fail(l, "the topic %q has no level %d: its levels are 1 to %d", filter, level, levels)
	}
	return int(level)
}
