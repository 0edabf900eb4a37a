package tablefile

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// headRows is how many rows are searched for the header.
const headRows = 100

// noSeparator splits nothing, since the text holds no zero byte.
const noSeparator = 0

var separatorLine = pattern(`^(?i)"?sep=([^"\n])"?[,;\t ]*\n`)

func (s *sheet) readCSV(text string) error {
	l, text, line := s.findLayout(text)
	return s.readRows(l, records(text, line, s.separator))
}

// findLayout settles the separator, and returns the text to split with the number of its first line.
func (s *sheet) findLayout(text string) (layout, string, int32) {
	line, candidates := int32(1), []rune{',', ';', '\t', '|'}
	if m := separatorLine().FindStringSubmatch(text); m != nil {
		text, line, candidates = text[len(m[0]):], 2, []rune(m[1])
	}
	if s.delimiter != 0 {
		candidates = []rune{s.delimiter}
	}
	var best layout
	for i, separator := range candidates {
		if l := s.survey(records(text, line, separator)); i == 0 || l.beats(best) {
			best, s.separator = l, separator
		}
	}
	if len(best.first) == 1 && len(candidates) > 1 {
		s.separator = noSeparator
	}
	return best, text, line
}

// layout is where a grid starts: at the row that names the most columns or, if
// none names any, at the first row that is not a title.
type layout struct {
	first []cell
	skip  int
	// named counts the columns that first names, and fitting the rows that are as wide as the table.
	named, fitting int
}

func (l layout) beats(other layout) bool {
	return slices.Compare([]int{l.named, l.fitting, len(l.first)}, []int{other.named, other.fitting, len(other.first)}) > 0
}

func (s *sheet) survey(rows iter.Seq2[[]cell, error]) layout {
	var l layout
	count, width := 0, len(s.cells)
	for fields, err := range rows {
		if err != nil || count == headRows {
			break
		}
		named := 0
		if s.header != "false" {
			named = s.score(fields)
		}
		// A title may be the name of a column, and the header under it is then wider.
		title := l.first == nil || filled(l.first) == 1 && filled(fields) > 1 && named == l.named && (named > 0 || len(l.first) == 1 && width > 1)
		if named > l.named || title || named == l.named && isComment(l.first) && !isComment(fields) {
			l.first, l.skip, l.named = slices.Clone(fields), count, named
		}
		if count++; width > 1 && len(fields) >= width && filled(fields) <= width {
			l.fitting++
		}
	}
	return l
}

func isComment(fields []cell) bool {
	return fields[0].kind == bare && (strings.HasPrefix(fields[0].text, "# ") || strings.HasPrefix(fields[0].text, "// "))
}

func (s *sheet) readRows(l layout, rows iter.Seq2[[]cell, error]) error {
	var places []int
	var last cell
	hasHeader, count := l.named > 0 || s.header == "true", 0
	for fields, err := range rows {
		if count++; err == nil && count == l.skip+1 {
			places, err = s.columnPlaces(l.named > 0, fields)
		} else if err != nil && places != nil && s.flow != nil {
			if err = s.tolerate(err); err == nil {
				continue
			}
		}
		switch {
		case err != nil:
			return err
		case count <= l.skip, len(l.first) > 1 && filled(fields) == 1 && isComment(fields):
			continue
		case hasHeader && slices.EqualFunc(fields, l.first, func(a, b cell) bool { return a.text == b.text }):
			// The header comes again where files were joined.
			continue
		case l.named > 0 && count == l.skip+2 && s.takeUnits(fields, places):
			continue
		}
		if err = s.addFields(fields, places, l); err == nil {
			err = s.handOn()
		} else {
			err = s.tolerate(err)
		}
		if err != nil {
			return err
		}
		last = fields[max(slices.IndexFunc(fields, func(c cell) bool { return c.text != "" }), 0)]
	}
	return s.refuseTotal(last)
}

var unitCell = pattern(`^(?:-?|[(\[].*[)\]]|[\pL\p{Sc}°%²³/ ]{1,8})$`)

// takeUnits recognises a row of units under the header: one that has no values and is no valid row.
func (s *sheet) takeUnits(fields []cell, places []int) bool {
	units, invalid := slices.Clone(s.units), false
	for column, place := range places {
		if place < 0 || place >= len(fields) {
			continue
		}
		c := fields[place]
		fits := s.fits(column, c) != 0
		bareWord := strings.Trim(c.text, "-") != "" && !strings.ContainsAny(c.text, "([")
		if !unitCell().MatchString(c.text) || bareWord && (fits || len(places) == 1) {
			return false
		}
		units[column] = cmp.Or(strings.Trim(c.text, "()[]-"), units[column])
		invalid = invalid || !fits || c.text == "" && slices.Contains(s.table.Key, column)
	}
	if invalid {
		s.units = units
	}
	return invalid
}

var totalLabels = strings.Fields("total totals grandtotal subtotal sum summe gesamt gesamtergebnis totaal totale")

// refuseTotal takes the first value of the last row. A row may really be called "total", so it is not just skipped.
func (s *sheet) refuseTotal(label cell) error {
	hasNumbers := slices.ContainsFunc(s.table.Columns, func(c row.Column) bool { return c.Type.Numeric() })
	if hasNumbers && len(s.cells[0]) > 1 && slices.Contains(totalLabels, simplify(label.text)) {
		return faultAt(label.line, "the last row, %s, looks like a spreadsheet's total; remove it or, if it is data, move it up", show(label.text))
	}
	return nil
}

func (s *sheet) addFields(fields []cell, places []int, l layout) error {
	line, width := fields[0].line, len(l.first)
	if l.named == 0 {
		width = len(places)
	}
	switch {
	case filled(fields) > width:
		return faultAt(line, "the row has %d fields where %d are expected, and the next is %s; put quotes round a value that holds the delimiter, or set delimiter",
			filled(fields), width, show(fields[width].text))
	case len(fields) == 1 && filled(l.first) > 1:
		return faultAt(line, "the row %s has 1 field where %d are expected; start a note with # and a space", show(fields[0].text), filled(l.first))
	}
	if err := s.addRow(line); err != nil {
		return err
	}
	for column, place := range places {
		if place >= len(fields) {
			s.fill(column, cell{line: line, kind: bare})
		} else if place >= 0 {
			s.fill(column, fields[place])
		}
	}
	return nil
}

// columnPlaces returns the field of each column, or -1.
func (s *sheet) columnPlaces(named bool, first []cell) ([]int, error) {
	line := first[0].line
	if named {
		places, err := s.locate(first, s.heading)
		if err != nil {
			return nil, err
		}
		return places, s.requireColumns(func(i int) bool { return places[i] >= 0 }, line, first)
	}
	columns := s.table.Columns[:s.table.Columns.Shown()]
	wanted := strings.Join(columns.Names(), ", ")
	if s.flow != nil {
		return nil, faultAt(line, "the row that starts with %s names none of the columns %s; add a header, or give --column COLUMN=HEADER", show(first[0].text), wanted)
	}
	if len(first) < len(columns) || filled(first) > len(columns) {
		return nil, faultAt(line, "no header names the columns %s, and the row that starts with %s has %d fields for these %d; add a header, or set delimiter",
			wanted, show(first[0].text), filled(first), len(columns))
	}
	if s.header == "" && !s.isData(first) {
		return nil, faultAt(line, "the row that starts with %s names none of the columns %s; to read them by position, set header = true if that row is a header, or header = false if it is data",
			show(first[0].text), wanted)
	}
	places := make([]int, len(columns))
	for i := range places {
		places[i] = i
	}
	return places, nil
}

// isData reports whether a row cannot be a header: its values fit, and some are not text.
func (s *sheet) isData(fields []cell) bool {
	proven := false
	for i, c := range s.table.Columns {
		if c.Type != row.Text && !isNull(fields[i], c.Type) {
			if s.fits(i, fields[i]) == 0 {
				return false
			}
			proven = true
		}
	}
	return proven
}
