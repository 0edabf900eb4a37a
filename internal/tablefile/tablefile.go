// Package tablefile reads a table's rows from a CSV or JSON file as people and
// spreadsheets save them. It gives every row or an error with the file, line and
// column. What the file leaves ambiguous is never guessed: the error names the
// option that settles it. A table's file is held in memory while it is read,
// and a History is not.
package tablefile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Limits on one file: its size, and its rows times the table's columns.
const (
	maxBytes  = 8 << 20
	maxValues = 1_000_000
)

// cell is one value as the file spells it.
type cell struct {
	text string
	line int32
	kind cellKind
}

type cellKind uint8

const (
	// absent takes the column's default.
	absent cellKind = iota
	bare
	quoted
	jsonText
	jsonNumber
	jsonBool
	jsonNull
	jsonNested
)

// sheet is a file's cells, by the table's column.
type sheet struct {
	options
	table *catalog.Table
	// names holds the columns' names as headers are compared.
	names map[string][]int
	cells [][]cell
	// units holds what a header says after each column's name, such as "min".
	units []string
	// separator is the delimiter in use, or 0 if there is none.
	separator rune
	// days holds those that were parsed lately, and the zero time for a text that is none.
	days map[spelling]time.Time
	// flow is nil unless the file is a History.
	flow *flow
}

// Read returns the rows of t's file, each of weight 1, with every column loaded.
// They have no NULL in a NOT NULL column and no key twice.
func Read(t *catalog.Table) (*row.Batch, error) {
	if t.File == nil {
		return nil, fmt.Errorf("the table %s has no file", t.Name)
	}
	s := &sheet{table: t, options: options{zone: time.UTC}, names: map[string][]int{}}
	s.cells, s.units = make([][]cell, len(t.Columns)), make([]string, len(t.Columns))
	for i, c := range t.Columns {
		s.names[simplify(c.Name)] = append(s.names[simplify(c.Name)], i)
	}
	batch, err := s.read()
	if f, ok := errors.AsType[*fault](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", t.File.Path, f.line, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", t.File.Path, err)
	}
	return batch, nil
}

func (s *sheet) read() (*row.Batch, error) {
	for name, value := range s.table.File.Options {
		if err := s.set(name, value); err != nil {
			return nil, err
		}
	}
	text, err := readText(s.table.File.Path, s.encoding)
	if err != nil {
		return nil, err
	}
	if s.isJSON(text) {
		err = s.readJSON(text)
	} else {
		err = s.readCSV(text)
	}
	if err != nil {
		return nil, err
	}
	if len(s.cells[0]) == 0 {
		return nil, errNoRows
	}
	batch, err := s.convert()
	if err != nil {
		return nil, err
	}
	return batch, s.checkKeys(batch)
}

var errNoRows = faultAt(1, "the file has no rows")

func (s *sheet) isJSON(text string) bool {
	if s.format != "" {
		return s.format == "json"
	}
	if slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(s.table.File.Path))) {
		return true
	}
	// A title such as [Rooms] is not JSON.
	head := strings.Join(strings.Fields(text[:min(len(text), 200)]), "")
	return strings.HasPrefix(head, `{"`) || strings.HasPrefix(head, "[{") || strings.HasPrefix(head, "[[") || head == "[]"
}

// addRow appends a row whose cells are all absent.
func (s *sheet) addRow(line int32) error {
	if (len(s.cells[0])+1)*len(s.cells) > maxValues {
		return faultAt(line, "the table has more than %d values (rows times columns)", maxValues)
	}
	for i := range s.cells {
		s.cells[i] = append(s.cells[i], cell{line: line})
	}
	return nil
}

func (s *sheet) fill(column int, c cell) { s.cells[column][len(s.cells[column])-1] = c }

func (s *sheet) checkKeys(batch *row.Batch) error {
	if len(s.table.Key) == 0 {
		return nil
	}
	lines := make(map[string]int32, batch.Len())
	var key []byte
	for i := range batch.Len() {
		key = key[:0]
		for _, column := range s.table.Key {
			key = row.AppendKey(key, batch.Cols[column].Value(i))
		}
		line := s.cells[s.table.Key[0]][i].line
		if first, taken := lines[string(key)]; taken {
			var parts []string
			for _, column := range s.table.Key {
				parts = append(parts, fmt.Sprintf("column %q = %s", s.table.Columns[column].Name, show(batch.Cols[column].Value(i).String())))
			}
			return faultAt(line, "duplicate key: line %d also has %s", first, strings.Join(parts, " and "))
		}
		lines[string(key)] = line
	}
	return nil
}

// fault is an error on one line.
type fault struct {
	line    int32
	message string
}

func (f *fault) Error() string { return f.message }

func faultAt(line int32, format string, args ...any) error {
	return &fault{line: line, message: fmt.Sprintf(format, args...)}
}

// show quotes the start of a user's text, so that it is safe to print.
func show(text string) string {
	const most = 60
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return fmt.Sprintf("%q", text)
}
