package syntax

import (
	"slices"
	"strings"
)

// ShowKind says what a SHOW or DESCRIBE lists.
type ShowKind uint8

// The kinds of Show.
const (
	ShowTables ShowKind = iota
	ShowColumns
	ShowCreate
	ShowAdvice
)

// Show asks about the schema. Name is empty if it asks about all of it.
type Show struct {
	Pos
	Kind ShowKind
	Name string
}

// ParseShow reads SHOW TABLES, SHOW ADVICE, SHOW COLUMNS [FROM name], DESCRIBE name and SHOW CREATE name. It returns nil for any other statement.
func ParseShow(s Statement) (*Show, error) {
	lex := lexer{text: s.Text}
	first := lex.next()
	if !first.is("SHOW") && !first.is("DESCRIBE") && !first.is("DESC") {
		return nil, nil
	}
	show, t := &Show{Kind: ShowColumns}, lex.next()
	accept := func(key string) bool {
		is := t.is(key)
		if is {
			t = lex.next()
		}
		return is
	}
	named := true
	switch {
	case !first.is("SHOW"):
	case accept("TABLES"):
		show.Kind, named = ShowTables, false
	case accept("ADVICE"):
		show.Kind, named = ShowAdvice, false
	case accept("COLUMNS"):
		named = accept("FROM")
	case accept("CREATE"):
		show.Kind = ShowCreate
	}
	if named && t.isName() && t.text != "" {
		show.Pos, show.Name, named, t = t.Pos, t.text, false, lex.next()
	}
	if named || t.kind != tokenEnd {
		return nil, s.ErrorAt(t.Pos, "this cannot be shown", "write SHOW TABLES, SHOW COLUMNS, DESCRIBE name or SHOW CREATE name")
	}
	return show, nil
}

// Unfinished reports whether a script has text after its last semicolon, other than whole comments.
func Unfinished(script string) (open bool) {
	lex := lexer{text: script}
	for t := lex.next(); t.kind != tokenEnd; t = lex.next() {
		open = !t.is(";")
	}
	return open
}

// OneLine joins a script's lines, and leaves out its comments.
func OneLine(script string) string {
	var line strings.Builder
	lex, end := lexer{text: script}, Pos(0)
	for t := lex.next(); t.kind != tokenEnd; t = lex.next() {
		if t.Pos > end && line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(script[t.Pos:t.end])
		end = t.end
	}
	return line.String()
}

// Keywords lists words to complete.
func Keywords() []string {
	return slices.Concat(reserved, clauseWords, intervalUnits, strings.Fields(`AFTER BETWEEN BIGINT BOOLEAN BY CHANGES COLUMNS DATE DELETE DESCRIBE
		DOUBLE DROP EXPLAIN FILTER INSERT INTERMITTENT MATERIALIZED OVER PARTITION SHOW SNAPSHOT STREAM TABLES TEXT TIMESTAMP UPDATE VALUES VIEW`))
}
