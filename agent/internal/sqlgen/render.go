package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Generated text holds marks, which are filled in for each use: ‹name› is a stream or
// a view, and «ours¦theirs» is something that DuckDB needs in other words.
var (
	nameMark   = regexp.MustCompile(`‹\w+›`)
	eitherMark = regexp.MustCompile(`«([^«»¦]*)¦([^«»¦]*)»`)
)

func mark(name string) string { return "‹" + name + "›" }

func either(ours, duckDB string) string { return "«" + ours + "¦" + duckDB + "»" }

func choose(text, side string) string {
	for strings.Contains(text, "«") {
		text = eitherMark.ReplaceAllString(text, side)
	}
	return text
}

func stamp(t time.Time) string { return "TIMESTAMPTZ '" + t.Format(time.DateTime) + "'" }

// Schema returns the case's declarations.
func (c *Case) Schema() string {
	var b strings.Builder
	for _, r := range c.relations {
		b.WriteString(r.declaration() + ";\n")
	}
	for _, v := range c.declared {
		kind := "VIEW"
		if v.materialized {
			kind = "MATERIALIZED VIEW"
		}
		fmt.Fprintf(&b, "CREATE %s %s AS %s%s;\n", kind, v.Name, choose(v.query.sql, "$1"), v.refresh)
	}
	return strings.NewReplacer("‹", "", "›", "").Replace(b.String())
}

// Select returns a view's query over streams and tables alone, without the late rows of the gated streams.
func (c *Case) Select(v *View, gated []string) string { return choose(c.inline(v, gated), "$1") }

func (c *Case) inline(v *View, gated []string) string {
	return nameMark.ReplaceAllStringFunc(v.query.sql, func(marked string) string {
		name := strings.Trim(marked, "‹›")
		if i := slices.IndexFunc(c.declared, func(v *View) bool { return v.Name == name }); i >= 0 {
			return "(" + c.inline(c.declared[i], gated) + ")"
		}
		if slices.Contains(gated, name) {
			return "(SELECT * FROM " + name + " WHERE NOT late)"
		}
		return name
	})
}

// DuckDBSchema returns statements that give DuckDB an empty table for each stream and table.
func (c *Case) DuckDBSchema() string {
	var b strings.Builder
	for _, r := range c.relations {
		fmt.Fprintf(&b, "CREATE OR REPLACE TABLE %s (%s);\n", r.name, r.definitions(nil))
	}
	return b.String()
}

// DuckDBSelect is Select for DuckDB, at a given time.
func (c *Case) DuckDBSelect(v *View, gated []string, now time.Time) string {
	return strings.ReplaceAll(choose(c.inline(v, gated), "$2"), "now()", stamp(now))
}

// Script returns the history up to a step, for `crocoedge query --scratch`. A scratch database
// cannot wait or restart, so those steps are comments, and now() is the time of the last step.
func (c *Case) Script(last int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "-- seed %d, maintenance.mode = %s\n%s", c.Seed, c.Mode, c.Schema())
	for _, s := range c.Steps[:last+1] {
		switch s.Action {
		case Change:
			b.WriteString(s.SQL + ";\n")
		case Wait:
			b.WriteString("-- wait until " + s.Now.Format(time.DateTime) + "\n")
		case Restart:
			b.WriteString("-- restart\n")
		case Crash:
			b.WriteString("-- crash\n")
		case Read:
			b.WriteString("SELECT * FROM " + s.View.Name + " ORDER BY ALL;\n")
		}
	}
	if s := c.Steps[last]; s.Action == Read {
		b.WriteString("SELECT * FROM (" + c.Select(s.View, nil) + ") ORDER BY ALL;\n")
	}
	return strings.ReplaceAll(b.String(), "now()", stamp(c.Steps[last].Now))
}
