package tablefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// ErrNoHeader means that Extract found no row with the wanted names.
var ErrNoHeader = errors.New("no row names the columns")

// Extract reads some columns of a series that another program wrote, under any preamble and above any
// legend. choose is shown each leading row, and returns the columns to read if that row is the header.
// Extract returns the rows with the line of each.
func Extract(file catalog.File, choose func(names []string) row.Schema) (batch *row.Batch, lines []int32, err error) {
	s := &sheet{table: &catalog.Table{File: &file}, options: options{zone: time.UTC}, names: map[string][]int{}}
	if batch, err = s.extract(choose); err != nil {
		if f, ok := errors.AsType[*fault](err); ok {
			return nil, nil, fmt.Errorf("%s:%d: %w", file.Path, f.line, err)
		}
		return nil, nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	for _, c := range s.cells[0] {
		lines = append(lines, c.line)
	}
	return batch, lines, nil
}

func (s *sheet) extract(choose func(names []string) row.Schema) (*row.Batch, error) {
	for name, value := range s.table.File.Options {
		if err := s.set(name, value); err != nil {
			return nil, err
		}
	}
	text, err := readText(s.table.File.Path, s.encoding)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(text, "\n")
	columns, at := s.chooseHeader(lines, choose)
	if columns == nil {
		return nil, ErrNoHeader
	}
	clear(lines[:at])
	for last := len(lines) - 1; last > at && legendLine().MatchString(lines[last]); last-- {
		lines = lines[:last]
	}
	t := s.table
	t.Columns, t.NotNull, t.Defaults = columns, make([]bool, len(columns)), make([]row.Value, len(columns))
	s.cells, s.units = make([][]cell, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		s.names[simplify(c.Name)] = append(s.names[simplify(c.Name)], i)
	}
	if err := s.readCSV(strings.Join(lines, "\n")); err != nil {
		return nil, err
	}
	if len(s.cells[0]) == 0 {
		return nil, errNoRows
	}
	for i, c := range columns {
		if c.Type == row.Timestamp {
			for j := range s.cells[i] {
				s.cells[i][j].text = dayColonTime().ReplaceAllString(s.cells[i][j].text, "${1}T$2")
			}
		}
	}
	return s.convert()
}

var (
	// legendLine is empty, or is prose: a name and a colon, or some words.
	legendLine = pattern(`^[\s,;|"]*(?:$|\pL[^,;\t|: ]*: |\pL[^,;\t|\d]* [^,;\t|\d]* \pL)`)
	// dayColonTime is PVGIS's 20050101:0010.
	dayColonTime = pattern(`^(\d{8}):(\d{4})$`)
)

// chooseHeader returns the leading row of which the most is wanted, and sets the delimiter by it.
// Of equals the last wins, since a preamble may explain a column.
func (s *sheet) chooseHeader(lines []string, choose func(names []string) row.Schema) (columns row.Schema, at int) {
	candidates, width := []rune{',', ';', '\t', '|'}, 0
	if s.delimiter != 0 {
		candidates = []rune{s.delimiter}
	}
	for i, line := range lines[:min(len(lines), headRows)] {
		for _, separator := range candidates {
			for fields, err := range records(line, 1, separator) {
				var names []string
				for _, c := range fields {
					names = append(names, c.text)
				}
				chosen := choose(names)
				order := slices.Compare([]int{len(chosen), len(names)}, []int{len(columns), width})
				if err == nil && chosen != nil && (order > 0 || order == 0 && i > at) {
					columns, at, width, s.delimiter = chosen, i, len(names), separator
				}
			}
		}
	}
	if width == 1 && len(candidates) > 1 {
		s.delimiter = 0
	}
	return columns, at
}
