package infer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

const sparkplugStream = `CREATE STREAM %s (
  group_id      TEXT,
  node          TEXT,
  device        TEXT,
  metric        TEXT,
  time          TIMESTAMP EVENT TIME,
  value         DOUBLE,  -- numbers and booleans
  text          TEXT,
  is_historical BOOLEAN
) WITH (topic = 'spBv1.0/#', format = 'sparkplug');
`

// delimiters names the delimiter that all messages have. If they differ, it is left to detection.
var delimiters = map[trait]string{byTab: "tab", bySemicolon: ";", byComma: ","}

type column struct {
	name, source, remark, example string
	kind                          row.Type
	eventTime                     bool
}

// SQL returns the proposals, and how many streams they declare.
func (s *Survey) SQL() (sql string, streams int) {
	sql, streams, _ = s.propose(new(names))
	return sql, streams
}

func (s *Survey) propose(streamNames *names) (sql string, streams int, groups []*group) {
	var sections []string
	groups, unreadable := s.groups()
	for _, g := range groups {
		sections = append(sections, g.statement(streamNames, s.starter))
	}
	if s.sparkplug > 0 {
		sections = append(sections, fmt.Sprintf("-- %s of Sparkplug B. Add rebirth = true to ask for births that were missed.\n"+sparkplugStream,
			counted(s.sparkplug, "message"), streamNames.claim("sparkplug", "stream")))
	}
	streams = len(sections)
	for _, t := range unreadable {
		sections = append(sections, fmt.Sprintf("-- No format reads %s (%s).\n", strconv.QuoteToGraphic(strings.Join(t.levels, "/")), counted(t.messages, "message")))
	}
	if s.leftOut > 0 {
		sections = append(sections, fmt.Sprintf("-- Left out: %s on topics that cannot be named, or past the first %d.\n", counted(s.leftOut, "message"), maxTopics))
	}
	if s.budget.exceeded {
		sections = append(sections, "-- Left out: fields whose names are not UTF-8, or are too long or too many.\n")
	}
	return strings.Join(sections, "\n"), streams, groups
}

func counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (g *group) statement(streamNames *names, starter bool) string {
	root, room := &shape{}, &budget{left: maxShapes}
	for _, t := range g.topics {
		root.merge(t.shapes[g.format], room)
	}
	l := newLayout(g.format, root, room)
	var out strings.Builder
	g.describe(&out)
	if len(l.leaves) > maxColumns || room.exceeded || g.format == asCSV && root.longest > maxPositions {
		l.leaves = l.leaves[:min(len(l.leaves), maxColumns)]
		fmt.Fprintf(&out, "-- Only the first %d fields are listed.\n", len(l.leaves))
	}
	options := []string{"topic = " + literal(g.filter()), "format = " + literal(formats[g.format])}
	if l.rows != "" {
		options = append(options, "rows = "+literal(l.rows))
	}
	if delimiter := delimiters[root.traits&(byTab|bySemicolon|byComma)]; delimiter != "" {
		options = append(options, "delimiter = "+literal(delimiter))
	}
	commas := slices.ContainsFunc(l.leaves, func(at leaf) bool { return at.has(decimalComma) })
	if commas {
		options = append(options, "decimal = ','")
	}
	g.stream, g.declared = streamNames.claim(g.name(), "stream"), g.columns(l.leaves, commas, starter)
	fmt.Fprintf(&out, "CREATE STREAM %s (\n", g.stream)
	printColumns(&out, g.declared)
	fmt.Fprintf(&out, ") WITH (%s)%s;\n", strings.Join(options, ", "), g.where())
	return out.String()
}

func (g *group) describe(out *strings.Builder) {
	var messages, read, blocks int64
	for _, t := range g.topics {
		messages, read, blocks = messages+t.messages, read+t.read[g.format], blocks+t.blocks
	}
	fmt.Fprintf(out, "-- From %s on %s.\n", counted(messages, "message"), counted(int64(len(g.topics)), "topic"))
	if blocks > 0 {
		fmt.Fprintf(out, "-- Among them: %s, which any format reads.\n", counted(blocks, "block"))
	}
	if read < messages {
		fmt.Fprintf(out, "-- Set aside as not %s, and likely to be rejected: %s.\n", formats[g.format], counted(messages-read, "message"))
	}
}

func (g *group) columns(leaves []leaf, commas, starter bool) []column {
	var taken names
	var fields []column
	best, bestRank := -1, int64(0)
	for i, at := range leaves {
		c := column{name: taken.claim(shortName(at, leaves), "field"), source: literal(at.path), example: at.example}
		c.kind, c.remark = at.columnType(g.format, commas)
		if starter && c.kind == row.Int && !at.has(huge) && g.title != "" {
			c.kind = row.Float // The next device may send a fraction.
		}
		if at.example != "" {
			c.remark = strings.TrimSuffix(at.shownExample()+"; "+c.remark, "; ")
		}
		switch {
		case at.fromRoot:
			c.source = "ROOT " + c.source
		case g.format == asCSV, at.path == "$."+c.name && !at.clashes:
			c.source = ""
		}
		// A starter does not guess a zone, and takes the arrival time.
		if rank := at.timeRank(); c.kind == row.Timestamp && (!starter || !at.has(zoneless)) && len(at.words) > 0 && rank > bestRank {
			best, bestRank = i, rank
		}
		fields = append(fields, c)
	}
	columns := g.topicColumns(&taken)
	if best >= 0 {
		fields[best].eventTime = true
	} else {
		columns = append(columns, column{name: taken.claim("ts", "field"), kind: row.Timestamp, source: "ARRIVAL", eventTime: true})
	}
	return append(columns, fields...)
}

func (at leaf) shownExample() string {
	if !at.has(quoted) && !strings.ContainsFunc(at.example, func(r rune) bool { return r < ' ' || r > '~' }) {
		return at.example
	}
	return strconv.QuoteToGraphic(at.example)
}

// topicColumns calls the first level that varies the device, which it most often is.
func (g *group) topicColumns(taken *names) (columns []column) {
	for i, level := range g.levels {
		if level != wildcard || len(columns) == maxColumns {
			continue
		}
		name := fmt.Sprint("level_", i+1)
		if len(columns) == 0 && !slices.Contains(*taken, "device") {
			name = "device"
		}
		columns = append(columns, column{name: taken.claim(name, "level"), kind: row.Text, source: fmt.Sprintf("TOPIC(%d)", i+1),
			remark: strconv.QuoteToGraphic(shorten(g.topics[0].levels[i]))})
	}
	return columns
}

func printColumns(out *strings.Builder, columns []column) {
	const widest = 72
	var nameWidth, lineWidth int
	for _, c := range columns {
		nameWidth = max(nameWidth, len([]rune(c.name)))
	}
	lines := make([]string, len(columns))
	for i, c := range columns {
		line := fmt.Sprintf("  %-*s %-9s", nameWidth, c.name, c.kind)
		if c.source != "" {
			line += " FROM " + c.source
		}
		if c.eventTime {
			line += " EVENT TIME"
		}
		if line = strings.TrimRight(line, " "); i < len(columns)-1 {
			line += ","
		}
		lines[i], lineWidth = line, min(widest, max(lineWidth, len([]rune(line))))
	}
	for i, line := range lines {
		if remark := columns[i].remark; remark != "" {
			line = fmt.Sprintf("%-*s  -- %s", lineWidth, line, remark)
		}
		out.WriteString(line + "\n")
	}
}
