package payload

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/row"
)

// MaxRows is the most rows that one message or block may give.
const MaxRows = wire.MaxRows

// A long text from the topic or the root fills only so many bytes of a message's rows, as whatever stores them makes copies.
const (
	maxFreelyRepeated = 256
	maxRepeatedBytes  = 16 << 20
)

// Decoder decodes one stream's messages. It is not safe for concurrent use.
type Decoder struct {
	format       format
	zone         *time.Location
	decimalComma bool
	maxAge       int64
	width        int
	// columns holds the needed columns only.
	columns []column
	// rowTree is walked for each row. If the stream has a rows path, rootTree is
	// first walked for each document, and rowsNode is that path's end.
	rowTree, rootTree, rowsNode *node
	// wholeArrays is set if some path indexes a top-level array, which is then not split.
	wholeArrays bool
	block       blockState
	templates   templates
	flat        flatRow
	csv         csvLayout
	senml       *senmlPack
	// readsWholeRow is set if a needed column is FROM '$'.
	readsWholeRow bool
	// If rejectBadTime is set, timeColumn is decoded even where timeNeeded is not.
	rejectBadTime, timeNeeded bool
	timeColumn                int

	// The call in progress.
	topic        string
	arrival      int64
	clockTrusted bool
	into         *row.Batch
	rows         int
	notes        Notes
	problem      problem
	timeFault    fault
	kept         []int32

	lastMinute       knownMinute
	strings          stringTable
	scratch, numeral []byte
}

// column is a needed column and the state of its decoding.
type column struct {
	Column
	index int
	// exact is where its value is found, and loose, if set, where to look next.
	exact, loose *node
	// A shared column has one value for all of a document's rows. Once ready is
	// set, held and fault are that value and what was wrong with it.
	shared, ready bool
	held          row.Value
	fault         fault
}

// NewDecoder returns a decoder that fills column i if needs[i] is set, or every
// column if needs is nil.
func NewDecoder(s Spec, needs []bool) (*Decoder, error) {
	if err := Validate(s); err != nil {
		return nil, err
	}
	d := &Decoder{decimalComma: s.DecimalComma, maxAge: s.MaxAge, width: len(s.Columns), rowTree: &node{}}
	// Validate has tried the format, the zone and every path.
	d.format, _ = findFormat(s.Format)
	d.zone, _ = findZone(s.Timezone)
	if s.Rows != "" {
		steps, _ := parsePath(s.Rows)
		d.rootTree = &node{}
		d.rowsNode = d.rootTree.descend(steps)
		d.wholeArrays = len(steps) == 0 || steps[0].index != byKey
	}
	d.csv.delimiter = []byte(s.Delimiter)
	position := 0
	for i, c := range s.Columns {
		steps := stepsOf(c)
		fromRoot := c.Source.Kind == FromRoot && s.Rows != ""
		if (fromRoot || s.Rows == "") && len(steps) > 0 && steps[0].index != byKey {
			d.wholeArrays = true
		}
		d.block.fields = append(d.block.fields, blockFieldOf(c, steps, fromRoot))
		if s.Format == "csv" && c.Source.Kind == FromField {
			c.Source.Kind, steps = FromPath, []step{{index: position}}
			position++
		}
		if len(steps) > 0 {
			d.csv.fields = max(d.csv.fields, steps[0].index+1)
		}
		needed := needs == nil || i < len(needs) && needs[i]
		if s.RejectBadTime && c.EventTime {
			d.rejectBadTime, d.timeColumn, d.timeNeeded, needed = true, i, needed, true
		}
		if needed {
			d.addColumn(column{Column: c, index: i, shared: fromRoot}, steps)
		}
	}
	return d, nil
}

func stepsOf(c Column) (steps []step) {
	switch c.Source.Kind {
	case FromField:
		steps = []step{{c.Name, byKey}}
	case FromPath, FromRoot:
		steps, _ = parsePath(c.Source.Path)
	}
	return steps
}

func (d *Decoder) addColumn(c column, steps []step) {
	switch {
	case c.Source.Kind == FromTopic || c.Source.Kind == FromArrival:
		c.shared = true
	case c.shared:
		c.exact = d.rootTree.descend(steps)
	default:
		c.exact = d.rowTree.descend(steps)
	}
	if c.Source.Kind == FromField {
		c.loose = d.rowTree.looseField(c.Name)
	}
	d.readsWholeRow = d.readsWholeRow || c.exact == d.rowTree
	d.columns = append(d.columns, c)
}

// Decode appends the rows of a message or block, each of weight 1, to a batch as
// wide as the Spec, and fills only the needed columns. An error means that the
// message is rejected whole and the batch is as it was. m.Payload is not kept.
func (d *Decoder) Decode(m Message, into *row.Batch) (Notes, error) {
	d.begin(&m)
	d.into = into
	before := into.Len()
	var err error
	if IsBlock(m.Payload) {
		err = d.decodeBlock(m.Payload)
	} else if len(m.Payload) > 0 {
		err = d.format.decode(d, m.Payload)
	}
	d.into = nil
	if d.rejectBadTime {
		if err == nil {
			err = d.refuseBadTimes(into, before, IsBlock(m.Payload))
		} else if !d.timeNeeded {
			into.Cols[d.timeColumn].Truncate(0)
		}
	}
	if err != nil {
		takeBack(into, before)
		d.notes, d.problem.fault = Notes{}, noFault
	}
	return d.notes, err
}

func (d *Decoder) begin(m *Message) {
	d.topic, d.arrival, d.clockTrusted = m.Topic, m.Arrival, m.ClockTrusted
	d.templates.vouched, d.templates.regular = m.Regular, false
	d.rows, d.notes, d.problem.fault, d.timeFault = 0, Notes{}, noFault, noFault
	for i := range d.columns {
		d.columns[i].ready = false
	}
}

func takeBack(b *row.Batch, rows int) {
	b.Truncate(rows)
	for i := range b.Cols {
		if v := &b.Cols[i]; !slices.Contains(v.Nulls, true) {
			v.Nulls = v.Nulls[:0]
		}
	}
}

// emit appends the row that the last walk over data found.
func (d *Decoder) emit(data []byte) {
	for i := range d.columns {
		c := &d.columns[i]
		d.appendValue(c, c.found(), data)
	}
	d.into.Weights = append(d.into.Weights, 1)
	d.rows++
}

// found returns what the last walk found for a column, or nil if it is shared.
func (c *column) found() *value {
	switch {
	case c.shared:
		return nil
	case c.exact.found.kind == missing && c.loose != nil:
		return &c.loose.found
	}
	return &c.exact.found
}

func (d *Decoder) appendValue(c *column, v *value, data []byte) {
	switch to := &d.into.Cols[c.index]; {
	case c.shared:
		to.Append(d.sharedValue(c, data))
	case len(to.Nulls) > 0 || !d.appendPlain(c, v, data, to):
		x, _ := d.read(c, v, data)
		to.Append(x)
	}
}

// appendPlain is a short cut for the commonest conversions, into a vector that
// has no NULL. It reports whether it applied.
func (d *Decoder) appendPlain(c *column, v *value, data []byte, to *row.Vector) bool {
	switch {
	case c.Type == row.Float && v.kind == fixedPoint:
		to.Floats = append(to.Floats, float64(v.i)/floatPowers[v.scale])
	case c.Type == row.Float && v.kind == integer:
		to.Floats = append(to.Floats, float64(v.i))
	case c.Type == row.Int && v.kind == integer, c.Type == row.Bool && v.kind == boolean:
		to.Ints = append(to.Ints, v.i)
	case c.Type == row.Timestamp && (v.kind == text || v.kind == integer):
		micros, ok := d.plainTime(v, data)
		if !ok || c.EventTime && d.judgeEventTime(row.TimestampValue(micros)) != noFault {
			return false
		}
		to.Ints = append(to.Ints, micros)
	case c.Type == row.Text && v.kind == text:
		to.Texts = append(to.Texts, d.strings.intern(data[v.start:v.end]))
	default:
		return false
	}
	return true
}

// sharedValue converts a shared column's value once, and counts its fault for every row.
func (d *Decoder) sharedValue(c *column, data []byte) row.Value {
	if c.ready {
		if size := len(c.held.S); size > maxFreelyRepeated && d.rows >= maxRepeatedBytes/size {
			d.note(c, repeatedTooOften, &value{kind: text}, []byte(c.held.S))
			c.held, c.fault = row.Value{}, repeatedTooOften
			return c.held
		}
		d.count(c, c.fault)
		return c.held
	}
	c.ready, c.fault = true, noFault
	switch c.Source.Kind {
	case FromArrival:
		c.held = row.TimestampValue(d.arrival)
	case FromTopic:
		c.held, c.fault = d.readTopic(c)
	default:
		c.held, c.fault = d.read(c, &c.exact.found, data)
	}
	return c.held
}

func (d *Decoder) readTopic(c *column) (row.Value, fault) {
	level, ok := topicLevel(d.topic, c.Source.Level)
	if !ok {
		return d.settle(c, &value{}, nil)
	}
	if c.Type == row.Text && utf8.ValidString(level) {
		return row.TextValue(level), noFault
	}
	d.scratch = append(d.scratch[:0], level...)
	return d.settle(c, &value{kind: text}, d.scratch)
}

func topicLevel(topic string, level int) (string, bool) {
	if level < 0 {
		if level += strings.Count(topic, "/") + 2; level < 1 {
			return "", false
		}
	}
	start := 0
	for i := range len(topic) {
		if topic[i] == '/' {
			if level--; level == 0 {
				return topic[start:i], true
			}
			start = i + 1
		}
	}
	return topic[start:], level == 1
}
