package tablefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// convention is one way to read numbers or dates, or a set of them. A column is read
// in a way that fits all its cells. If several fit and they disagree, it is ambiguous.
type convention uint8

const (
	decimalPoint convention = 1 << iota
	decimalComma
	dayFirst
	monthFirst
	yearFirst
	plain
)

func (c convention) first() convention { return c & -c }

// conventions returns the ways in which the options let a type be read.
func (s *sheet) conventions(t row.Type) convention {
	switch {
	case t == row.Text || t == row.Bool:
		return plain
	case t == row.Timestamp || t == row.Date:
		switch s.dayFirst {
		case "true":
			return dayFirst
		case "false":
			return monthFirst
		}
		return dayFirst | monthFirst | yearFirst
	case s.decimal == '.':
		return decimalPoint
	case s.decimal == ',':
		return decimalComma
	}
	return decimalPoint | decimalComma
}

// fits returns the conventions under which a cell has a value.
func (s *sheet) fits(column int, c cell) (fitting convention) {
	t := s.table.Columns[column].Type
	for rest := s.conventions(t); rest != 0; {
		ways := rest.first()
		if isNeutral(c, t) {
			ways = rest
		}
		// A fraction in a BIGINT is a fault, and no evidence of thousands.
		if _, err := s.value(column, c, rest.first()); err == nil || errors.Is(err, errFraction) {
			fitting |= ways
		}
		rest &^= ways
	}
	return fitting
}

// isNeutral spots the common cells that every convention reads alike, which saves reading them under each.
func isNeutral(c cell, t row.Type) bool {
	if t == row.Timestamp || t == row.Date {
		return len(c.text) > 4 && allDigits(c.text[:4])
	}
	return !strings.ContainsAny(c.text, ".,．，")
}

func (s *sheet) convert() (*row.Batch, error) {
	// A column that fits only one convention speaks for those that fit several.
	fitting, evidence := make([]convention, len(s.cells)), convention(0)
	for i := range s.cells {
		var err error
		if fitting[i], err = s.fitColumn(i); err != nil {
			return nil, err
		}
		if fitting[i] == fitting[i].first() {
			evidence |= fitting[i]
		}
	}
	batch := row.NewBatch(s.table.Columns)
	for i, ways := range fitting {
		if ways&evidence != 0 {
			ways &= evidence
		}
		if err := s.convertColumn(i, ways, &batch.Cols[i]); err != nil {
			return nil, err
		}
	}
	batch.Weights = slices.Repeat([]int64{1}, len(s.cells[0]))
	return batch, nil
}

func (s *sheet) fitColumn(column int) (convention, error) {
	t := s.table.Columns[column].Type
	ways := s.conventions(t)
	var decisive cell
	for _, c := range s.cells[column] {
		own := s.fits(column, c)
		switch {
		case own == 0:
			_, err := s.value(column, c, ways.first())
			return 0, s.cellFault(column, c, "%v", err)
		case own&ways == 0:
			return 0, s.cellFault(column, c, "is written another way than %s on line %d; write them alike", show(decisive.text), decisive.line)
		case own&ways != ways:
			ways, decisive = own&ways, c
		}
	}
	if t.Numeric() {
		return ways, s.checkUnits(column)
	}
	return ways, nil
}

// checkUnits refuses 5 kW beside 300 W, since units are dropped and not converted.
func (s *sheet) checkUnits(column int) error {
	var first cell
	var firstUnit string
	for _, c := range s.cells[column] {
		n, _ := splitNumber(trim(c.text))
		if n.unit != "" && firstUnit == "" {
			first, firstUnit = c, n.unit
		} else if n.unit != "" && n.unit != firstUnit {
			return s.cellFault(column, c, "has another unit than %s on line %d; use one unit", show(first.text), first.line)
		}
	}
	return nil
}

func (s *sheet) convertColumn(column int, ways convention, into *row.Vector) error {
	for _, c := range s.cells[column] {
		own := s.narrow(ways, column, c)
		v, err := s.value(column, c, own.first())
		for rest := own &^ own.first(); rest != 0; rest &^= rest.first() {
			if other, _ := s.value(column, c, rest.first()); other != v {
				return s.cellFault(column, c, "is ambiguous; %s", settle(own))
			}
		}
		if err != nil {
			return s.cellFault(column, c, "%v", err)
		}
		if c.kind == absent || v.IsNull() && s.table.NotNull[column] {
			v = s.table.Defaults[column]
		}
		if v.IsNull() && s.table.NotNull[column] {
			rule := "NOT NULL"
			if slices.Contains(s.table.Key, column) {
				rule = "in the primary key"
			}
			return faultAt(c.line, "column %q: there is no value, and the column is %s", s.table.Columns[column].Name, rule)
		}
		into.Append(v)
	}
	return nil
}

// narrow returns the ways in which a cell must be tried. In JSON and between commas,
// nobody groups thousands with a point.
func (s *sheet) narrow(ways convention, column int, c cell) convention {
	if isNeutral(c, s.table.Columns[column].Type) {
		return ways.first()
	}
	if ways != decimalPoint|decimalComma || s.separator != ',' && s.separator != noSeparator {
		return ways
	}
	if strings.Contains(c.text, ",") && s.table.Columns[column].Type != row.Int {
		return ways
	}
	return decimalPoint
}

func settle(ways convention) string {
	if ways&decimalPoint != 0 {
		return "set decimal = '.' or decimal = ',' to say which mark starts the fraction"
	}
	return "set day_first = true or false, or a date_format such as '%d/%m/%Y'"
}

func (s *sheet) cellFault(column int, c cell, format string, args ...any) error {
	return faultAt(c.line, "column %q: %s %s", s.table.Columns[column].Name, show(c.text), fmt.Sprintf(format, args...))
}

var (
	// Any other spelling could be a name, so it stays text in a TEXT column.
	textNulls  = []string{"NULL", "null", `\N`, "#N/A"}
	otherNulls = []string{"", "null", `\n`, "#n/a", "#nv", "n/a", "n.a.", "na", "<na>", "nan", "nat", "none", "nil", "(null)", "-", "--", "–", "—", "?"}
	yes        = strings.Fields("true t yes y on 1 1.0 x ✓ ✔ wahr ja j vrai oui sí si verdadero waar")
	no         = strings.Fields("false f no n off 0 0.0 ✗ ✘ falsch nein faux non falso nee onwaar")
)

func isNull(c cell, t row.Type) bool {
	switch {
	case c.kind == absent || c.kind == jsonNull:
		return true
	case t != row.Text:
		return len(c.text) < 16 && slices.Contains(otherNulls, strings.ToLower(trim(c.text)))
	}
	return c.kind == bare && slices.Contains(textNulls, c.text) || c.kind != jsonText && c.text == ""
}

// maxValueBytes limits every value but text.
const maxValueBytes = 200

// value reads a cell under one convention. An error continues a sentence that starts with the cell.
func (s *sheet) value(column int, c cell, way convention) (row.Value, error) {
	t := s.table.Columns[column].Type
	switch {
	case isNull(c, t):
		return row.Value{}, nil
	case c.kind == jsonNested:
		return row.Value{}, errors.New("is an object or an array, not one value")
	case t == row.Text:
		// The copy lets the file's text be freed.
		return row.TextValue(strings.Clone(c.text)), nil
	case len(c.text) > maxValueBytes:
		return row.Value{}, fmt.Errorf("is too long for a %s", t)
	case c.kind == jsonNumber && way == decimalComma:
		way = decimalPoint
	}
	// An apostrophe keeps a spreadsheet from converting a value.
	text := strings.TrimPrefix(trim(c.text), "'")
	switch t {
	case row.Bool:
		return boolean(strings.ToLower(text))
	case row.Interval:
		return interval(text, s.units[column], way)
	case row.Timestamp, row.Date:
		return s.moment(text, t, way)
	}
	return numeric(text, t, way)
}

func boolean(text string) (row.Value, error) {
	if isYes := slices.Contains(yes, text); isYes || slices.Contains(no, text) {
		return row.BoolValue(isYes), nil
	}
	return row.Value{}, errors.New("is not a BOOLEAN; write true or false, yes or no, 1 or 0")
}
