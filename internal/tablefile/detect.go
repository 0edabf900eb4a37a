package tablefile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Detect reads a CSV file for which no table is declared. Its header names the
// columns, less any units, and their values decide the types. The columns named
// in asText stay TEXT.
func Detect(file catalog.File, asText []string) (row.Schema, *row.Batch, error) {
	s := &sheet{options: options{zone: time.UTC}}
	for name, value := range file.Options {
		if err := s.set(name, value); err != nil {
			return nil, nil, err
		}
	}
	text, err := readText(file.Path, s.encoding)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	header, sample := s.findHeader(text)
	if header == nil {
		return nil, nil, fmt.Errorf("%s:1: no row looks like a header; name the columns in the first row", file.Path)
	}
	t, names := &catalog.Table{File: &file}, row.Schema{}
	for place, c := range header {
		if c.text == "" {
			continue
		}
		name, kind := c.text, row.Text
		if m := headerUnit().FindStringSubmatch(name); m != nil && !indexed().MatchString(name) {
			name = m[1]
		}
		if !slices.ContainsFunc(asText, func(other string) bool { return simplify(other) == simplify(name) }) {
			kind = s.detectType(name, place, sample)
		}
		t.Columns, names = append(t.Columns, row.Column{Name: c.text, Type: kind}), append(names, row.Column{Name: name, Type: kind})
	}
	t.NotNull, t.Defaults = make([]bool, len(names)), make([]row.Value, len(names))
	given := file.Options
	file.Options = map[string]string{"format": "csv"}
	if s.separator != noSeparator {
		file.Options["delimiter"] = string(s.separator)
	}
	maps.Copy(file.Options, given)
	batch, err := Read(t)
	return names, batch, err
}

// indexed matches acc[0], whose brackets hold no unit.
var indexed = pattern(`\S\[\d+\]$`)

// findHeader picks the separator and the row of names that the most rows fit, and returns the rows under it.
func (s *sheet) findHeader(text string) (header []cell, rows [][]cell) {
	// The comma comes last, since it is also found in numbers and titles.
	candidates := []rune{'\t', ';', '|', ','}
	if m := separatorLine().FindStringSubmatch(text); m != nil {
		text, candidates = text[len(m[0]):], []rune(m[1])
	}
	if s.delimiter != 0 {
		candidates = []rune{s.delimiter}
	}
	best := []int{-1}
	for _, separator := range candidates {
		var all [][]cell
		for fields, err := range records(text, 1, separator) {
			if err == nil && (filled(fields) > 1 || !isComment(fields)) {
				all = append(all, slices.Clone(fields))
			}
		}
		if at := widestNames(all); at >= 0 {
			width, fitting := len(all[at]), 0
			for _, fields := range all[at+1:] {
				if width > 1 && len(fields) > 1 && filled(fields) <= width {
					fitting++
				}
			}
			if score := []int{fitting, min(width, 2)}; slices.Compare(score, best) > 0 {
				best, header, rows, s.separator = score, all[at], all[at+1:], separator
			}
		}
	}
	if len(header) == 1 && len(candidates) > 1 {
		s.separator = noSeparator
	}
	return header, rows
}

// widestNames returns the first of the leading rows that has the most names and no value, or -1.
func widestNames(rows [][]cell) (at int) {
	at, most := -1, 0
	for i, fields := range rows[:min(len(rows), headRows)] {
		names := 0
		for _, c := range fields {
			if n, isNumber := splitNumber(c.text); isNumber && !strings.ContainsFunc(n.unit, unicode.IsLetter) || startsAsDate().MatchString(c.text) {
				names = 0
				break
			}
			names += min(len(c.text), 1)
		}
		if names > most {
			at, most = i, names
		}
	}
	return at
}

var (
	startsAsDate = pattern(`^\d+[-./:] ?\d+`)
	// code matches 007, 12a and 19 or more digits, which are more often names than numbers.
	code      = pattern(`^(?:0\d+|\d+[a-zA-Z]+|\d{19,})$`)
	boolWords = strings.Fields("true false yes no wahr falsch ja nein vrai faux oui non verdadero falso")
	timeWords = strings.Fields("t ts time timestamp datetime date epoch unix unixtime zeit datum")
)

// NamesTime reports whether a field's name says that it holds a time.
func NamesTime(name string) bool {
	return slices.Contains(timeWords, simplify(name)) || strings.HasSuffix(strings.ToLower(name), "_at")
}

// detectType returns the type that most of a column's values have, so that reading then points out the rest.
func (s *sheet) detectType(name string, place int, rows [][]cell) row.Type {
	const sampled = 1000
	s.table = &catalog.Table{Relation: catalog.Relation{Columns: row.Schema{{Type: row.Float}, {Type: row.Timestamp}}}}
	votes, voters, whole := map[row.Type]int{}, 0, true
	for i, fields := range rows {
		if place >= len(fields) || isNull(fields[place], row.Float) {
			continue
		}
		c := fields[place]
		if whole = whole && !strings.ContainsAny(c.text, ".,eE．，"); i%(len(rows)/sampled+1) != 0 {
			continue
		}
		isNumber := s.fits(0, c) != 0
		switch voters++; {
		case (!isNumber || NamesTime(name)) && s.fits(1, c) != 0:
			votes[row.Timestamp]++
		case isNumber && code().MatchString(c.text) && c.text[0] == '0':
			return row.Text
		case isNumber && !code().MatchString(c.text):
			votes[row.Float]++
		case slices.Contains(boolWords, strings.ToLower(c.text)):
			votes[row.Bool]++
		}
	}
	for kind, count := range votes {
		if 2*count > voters && kind == row.Float && whole {
			return row.Int
		} else if 2*count > voters {
			return kind
		}
	}
	if voters == 0 {
		return row.Float
	}
	return row.Text
}
