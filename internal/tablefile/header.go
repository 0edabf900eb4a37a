package tablefile

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// simplify drops what headers vary in: case, spaces and punctuation.
func simplify(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// pattern compiles on first use, so that an agent with no files pays nothing.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// headerUnit matches "limit (°C)", "limit [°C]", "limit in °C", "limit / °C" and "limit °C".
var headerUnit = pattern(`(?s)^(.+?)\s*(?:\((.*)\)|\[(.*)\]|(?:\sin|\s/|,)\s+(\S+)|(°\S*))[\s:*]*$`)

// heading is the column that a header stands for. A closer spelling has a higher rank, and 0 is no match.
type heading struct {
	column, rank int
	unit         string
}

func (s *sheet) heading(text string) heading {
	const longest = 200
	if len(text) > longest {
		return heading{}
	}
	if h := s.alias(text); h.rank > 0 {
		return h
	}
	columns := s.names[simplify(text)]
	for _, i := range columns {
		if strings.EqualFold(s.table.Columns[i].Name, text) {
			return heading{column: i, rank: 3}
		}
	}
	var name, unit string
	if m := headerUnit().FindStringSubmatch(text); m != nil {
		name, unit = m[1], strings.Join(m[2:], "")
	}
	if len(columns) == 1 && simplify(text) != "" {
		return heading{column: columns[0], rank: 2, unit: unit}
	}
	if columns = s.names[simplify(name)]; len(columns) == 1 && simplify(name) != "" {
		return heading{column: columns[0], rank: 1, unit: unit}
	}
	return s.alias(name)
}

func (s *sheet) alias(text string) heading {
	if s.flow == nil {
		return heading{}
	}
	return s.flow.aliases[simplify(text)]
}

// locate returns the index in names of each column, or -1, and notes the units.
func (s *sheet) locate(names []cell, heading func(string) heading) ([]int, error) {
	places, ranks := slices.Repeat([]int{-1}, len(s.cells)), make([]int, len(s.cells))
	for i, name := range names {
		if h := heading(name.text); h.rank > ranks[h.column] {
			places[h.column], ranks[h.column], s.units[h.column] = i, h.rank, h.unit
		}
	}
	for i, name := range names {
		if h := heading(name.text); h.rank > 0 && h.rank == ranks[h.column] && i != places[h.column] {
			return nil, faultAt(name.line, "both %s and %s name the column %q; rename one",
				show(names[places[h.column]].text), show(name.text), s.table.Columns[h.column].Name)
		}
	}
	return places, nil
}

// score counts the columns that a row names.
func (s *sheet) score(fields []cell) int {
	named := map[int]bool{}
	for _, c := range fields {
		if h := s.heading(c.text); h.rank > 0 {
			named[h.column] = true
		}
	}
	return len(named)
}

// requireColumns fails if a column with no default is not among names.
func (s *sheet) requireColumns(found func(column int) bool, line int32, names []cell) error {
	for i, c := range s.table.Columns {
		if !found(i) && s.table.Defaults[i].IsNull() {
			var shown []string
			for _, name := range names[:min(filled(names), 12)] {
				shown = append(shown, show(name.text))
			}
			return faultAt(line, "the column %q is missing: the file has %s; add it, or give it a DEFAULT", c.Name, strings.Join(shown, ", "))
		}
	}
	return nil
}
