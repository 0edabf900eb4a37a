package tablefile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// History is a file of readings, of any length. It is read a block at a time: once
// by Survey, to learn how it spells numbers and dates, and then by each call of Each.
type History struct {
	Name string
	// Open starts at the first byte again. The file may be gzipped.
	Open    func() io.Reader
	Columns []Wanted
	Options map[string]string
	// PreferComma settles numbers such as 1,234 if the file does not.
	PreferComma bool

	// Found tells, after Survey, which columns the file has. Unused lists the other headers of a CSV file.
	Found  []bool
	Unused []string

	ways []convention
	// decisive holds the cell that last narrowed each column's ways.
	decisive []cell
}

// Wanted is a column to look for.
type Wanted struct {
	row.Column
	// Header, if set, is the only name that stands for it. Otherwise Path is tried, then the name, then Aliases.
	Header, Path string
	Aliases      []string
	// IsTime marks the event time, by whose order an hour that comes twice is told apart.
	IsTime bool
}

// Survey passes over bad rows, which Each reports.
func (h *History) Survey() error {
	s, err := h.newSheet()
	if err != nil {
		return err
	}
	h.Found, h.ways, h.decisive = make([]bool, len(h.Columns)), nil, make([]cell, len(h.Columns))
	for _, c := range h.Columns {
		h.ways = append(h.ways, s.conventions(c.Type))
	}
	var firstFault error
	s.flow.bad = func(err error) error {
		if firstFault == nil {
			firstFault = err
		}
		return nil
	}
	s.flow.take = func() error {
		for i, column := range s.cells {
			c, ways := column[0], h.ways[i]
			if h.Found[i] = h.Found[i] || c.kind != absent; ways == ways.first() || isNeutral(c, h.Columns[i].Type) {
				continue
			}
			if own := s.fits(i, c) & ways; own != 0 && own != ways {
				h.ways[i], h.decisive[i] = own, cell{text: strings.Clone(c.text), line: c.line}
			}
		}
		return nil
	}
	if err = s.readFlow(h.Open()); err == nil && !slices.Contains(h.Found, true) {
		if err = firstFault; err == nil {
			err = faultAt(1, "the file has no rows with any of the columns %s", strings.Join(s.table.Columns[:s.table.Columns.Shown()].Names(), ", "))
		}
	}
	h.Unused = s.flow.unused
	h.shareEvidence()
	return h.placed(err)
}

// shareEvidence lets a column that fits only one convention speak for those that fit several.
func (h *History) shareEvidence() {
	var evidence convention
	for _, ways := range h.ways {
		if ways == ways.first() {
			evidence |= ways
		}
	}
	for i, ways := range h.ways {
		if ways&evidence != 0 {
			h.ways[i] &= evidence
		} else if h.PreferComma && ways&decimalComma != 0 {
			h.ways[i] = decimalComma
		}
	}
}

// Each passes every row to take, in memory that it reuses, and each row's fault to bad. Either may return an error to stop.
// An error from Refuse that take returns is that row's fault.
func (h *History) Each(take func(values []row.Value) error, bad func(error) error) error {
	s, err := h.newSheet()
	if err != nil {
		return err
	}
	values, units := make([]row.Value, len(h.Columns)), make([]cell, len(h.Columns))
	var order sequence
	s.flow.bad = func(err error) error { return bad(h.placed(err)) }
	s.flow.take = func() (err error) {
		for i := range values {
			if values[i], err = h.read(s, i, &units[i]); errors.Is(err, errAmbiguous) {
				return s.cellFault(i, s.cells[i][0], "is ambiguous; %s", settle(h.ways[i]))
			} else if err != nil {
				return s.flow.bad(s.cellFault(i, s.cells[i][0], "%v", err))
			}
		}
		if at := slices.IndexFunc(h.Columns, func(c Wanted) bool { return c.IsTime }); at >= 0 && s.zone != time.UTC {
			order.place(s, at, h.ways[at].first(), values)
		}
		err = take(values)
		if r, refused := errors.AsType[refusal](err); refused {
			return s.flow.bad(s.cellFault(r.column, s.cells[r.column][0], "%s", r.cause))
		}
		return err
	}
	return h.placed(s.readFlow(h.Open()))
}

type refusal struct {
	column int
	cause  string
}

func (r refusal) Error() string { return r.cause }

// Refuse blames a column of the row in hand. The cause continues a sentence that starts with the cell.
func Refuse(column int, cause string) error { return refusal{column, cause} }

var errAmbiguous = errors.New("is ambiguous")

// read converts a cell of the row in hand. unit holds the column's first unit.
func (h *History) read(s *sheet, column int, unit *cell) (row.Value, error) {
	c, t := s.cells[column][0], h.Columns[column].Type
	// As in a message, which Home Assistant's exports copy.
	if t != row.Text && (strings.EqualFold(c.text, "unavailable") || strings.EqualFold(c.text, "unknown")) {
		return row.Value{}, nil
	}
	ways := s.narrow(h.ways[column], column, c)
	v, err := s.value(column, c, ways.first())
	for rest := ways &^ ways.first(); rest != 0; rest &^= rest.first() {
		if other, _ := s.value(column, c, rest.first()); other != v {
			return v, errAmbiguous
		}
	}
	if decisive := h.decisive[column]; err != nil && decisive.line > 0 && !errors.Is(err, errFraction) && s.fits(column, c) != 0 {
		return v, fmt.Errorf("is written another way than %s on line %d; write them alike", show(decisive.text), decisive.line)
	}
	if err != nil || !t.Numeric() || v.IsNull() {
		return v, err
	}
	if n, _ := splitNumber(trim(c.text)); n.unit != "" && unit.text == "" {
		*unit = cell{text: strings.Clone(n.unit), line: c.line}
	} else if n.unit != "" && n.unit != unit.text {
		return v, fmt.Errorf("has another unit than %s on line %d; use one unit", show(unit.text), unit.line)
	}
	if math.IsInf(v.Float(), 0) {
		return row.Value{}, nil
	}
	return v, nil
}

// asFlags words advice for the command line.
var asFlags = strings.NewReplacer(
	"set decimal = '.' or decimal = ','", "give --decimal . or --decimal ,", "set day_first = true or false, or a date_format", "give --day-first, --day-first=false, or a --date-format",
	"set date_format, day_first or timezone", "give --date-format", "set delimiter", "give --delimiter", "set decimal", "give --decimal",
	"set encoding = 'utf-16'", "save it as UTF-8", "set encoding = 'windows-1252'", "give --encoding windows-1252", "the option decimal", "--decimal", "the option date_format", "--date-format")

func (h *History) placed(err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		return fmt.Errorf("%s:%d: %s", h.Name, f.line, asFlags.Replace(f.message))
	}
	return err
}

func (h *History) newSheet() (*sheet, error) {
	width := len(h.Columns)
	t := &catalog.Table{File: &catalog.File{Path: strings.TrimSuffix(h.Name, ".gz")}}
	s := &sheet{table: t, options: options{zone: time.UTC}, names: map[string][]int{}, cells: make([][]cell, width), units: make([]string, width)}
	s.flow = &flow{aliases: map[string]heading{}}
	for i, c := range h.Columns {
		// A default makes the column optional.
		t.Columns, t.Defaults = append(t.Columns, c.Column), append(t.Defaults, row.BoolValue(true))
		if c.IsTime {
			t.Key = []int{i}
		}
		if c.Header == "" {
			s.names[simplify(c.Name)] = append(s.names[simplify(c.Name)], i)
		}
	}
	for i, c := range h.Columns {
		if c.Header != "" {
			s.flow.aliases[simplify(c.Header)] = heading{column: i, rank: 4}
		} else {
			s.addAlias(c.Path, heading{column: i, rank: 4})
		}
	}
	for i, c := range h.Columns {
		for _, alias := range c.Aliases {
			if c.Header == "" {
				s.addAlias(alias, heading{column: i, rank: 1})
			}
		}
	}
	for name, value := range h.Options {
		if err := s.set(name, value); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sheet) addAlias(name string, to heading) {
	if name = simplify(name); name != "" && s.names[name] == nil && s.flow.aliases[name].rank == 0 {
		s.flow.aliases[name] = to
	}
}

// sequence tells apart the two readings of a local time in the hour that comes twice, by the rows before it.
type sequence struct {
	last, step int64
	labels     []row.Value
}

func (q *sequence) place(s *sheet, column int, way convention, values []row.Value) {
	if values[column].IsNull() {
		return
	}
	at := values[column].I
	if other, twice := s.otherReading(column, way, at); twice {
		gap := func(t int64) int64 { return max(t-q.last, q.last-t) }
		onward := (other > at) == (q.step >= 0)
		// A device that reports hourly gives the same clock time twice in a row.
		again := slices.EqualFunc(q.labels, values, func(a, b row.Value) bool { return a.S == b.S }) && max(q.step, -q.step) >= row.Hour
		switch {
		case again && (at == q.last || other == q.last):
			if onward {
				at = other
			}
		case gap(other) < gap(at), gap(other) == gap(at) && onward:
			at = other
		}
	}
	if at != q.last && q.last != 0 {
		q.step = at - q.last
	}
	values[column].I, q.last, q.labels = at, at, append(q.labels[:0], values...)
}

// otherReading returns the other instant at which the zone's clocks show the same as at, if the cell names no zone.
func (s *sheet) otherReading(column int, way convention, at int64) (int64, bool) {
	offset := func(t int64) int64 {
		_, seconds := time.UnixMicro(t).In(s.zone).Zone()
		return int64(seconds) * row.Second
	}
	own := offset(at)
	for _, around := range []int64{offset(at - 3*row.Hour), offset(at + 3*row.Hour)} {
		if other := at + own - around; other != at && offset(other) == around {
			elsewhere := *s
			elsewhere.zone = time.FixedZone("", 1)
			v, _ := elsewhere.value(column, s.cells[column][0], way)
			return other, v.I != at
		}
	}
	return 0, false
}

// Value reads one value as if it were alone in a file.
func Value(text string, t row.Type, options map[string]string) (row.Value, error) {
	if t == row.Text {
		return row.TextValue(text), nil
	}
	h := &History{Columns: []Wanted{{Column: row.Column{Type: t}}}, Options: options, decisive: []cell{{}}}
	s, err := h.newSheet()
	if err != nil {
		return row.Value{}, err
	}
	s.cells[0], h.ways = []cell{{text: text, kind: bare}}, []convention{s.conventions(t)}
	if own := s.fits(0, s.cells[0][0]); own != 0 {
		h.ways[0] = own
	}
	v, err := h.read(s, 0, &cell{})
	if err != nil {
		return v, fmt.Errorf("%s %w", show(text), err)
	}
	return v, nil
}
