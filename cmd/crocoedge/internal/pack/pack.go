// Package pack turns a CSV file or a capture into a capture of blocks.
//
// It knows no schema, so it packs only what a stream reads alike from a block,
// and copies other messages as they are. A topic's readings keep their order. A
// block arrives with its last reading or later, so arrival times are not kept.
package pack

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/capture"
)

// Options says what blocks to make.
type Options struct {
	Boot uint64
	// Rows and Bytes limit a block.
	Rows, Bytes int
	Plain       bool
	SummaryOnly bool
	Hold        time.Duration
}

// Counts says what has been written.
type Counts struct{ Readings, Blocks, BlockBytes, Copied int }

// maxWaitingValues bounds memory, however many topics there are. Past it, every block is cut short.
const maxWaitingValues = 1 << 20

// Packer writes one capture.
type Packer struct {
	Counts
	options Options
	out     *capture.Writer
	// waiting has the topics with readings that are not yet written, and seqs every topic.
	waiting       map[string]*readings
	seqs          map[string]uint64
	waitingValues int
	// now is the latest arrival so far, in microseconds.
	now int64
}

// New returns a Packer that writes to w. Call Close at the end.
func New(w io.Writer, o Options) *Packer {
	return &Packer{options: o, out: capture.NewWriter(w), waiting: map[string]*readings{}, seqs: map[string]uint64{}}
}

// field is a name and a value that clientpush.Encoder takes.
type field struct {
	name  string
	value any
}

// readings waits to become a block. A row may be shorter than names, if fields came after it.
type readings struct {
	names []string
	// places finds a name by its lower case, since a stream may match it so.
	places map[string]int
	kinds  []kind
	rows   [][]any
	values int
}

type kind uint8

const (
	null kind = iota
	number
	text
	boolean
	moment
)

func kindOf(v any) kind {
	switch v.(type) {
	case nil:
		return null
	case string:
		return text
	case bool:
		return boolean
	case time.Time:
		return moment
	}
	return number
}

// takes reports whether a reading can share a block with the others.
func (r *readings) takes(fields []field) bool {
	added := 0
	for _, f := range fields {
		i, known := r.places[strings.ToLower(f.name)]
		if !known {
			added++
		} else if k := kindOf(f.value); r.names[i] != f.name || k != null && r.kinds[i] != null && k != r.kinds[i] {
			return false
		}
	}
	return len(r.names)+added <= wire.MaxColumns
}

func (r *readings) add(fields []field) (values int) {
	reading := make([]any, len(r.names))
	for _, f := range fields {
		key := strings.ToLower(f.name)
		i, known := r.places[key]
		if !known {
			i, r.places[key] = len(r.names), len(r.names)
			r.names, r.kinds, reading = append(r.names, f.name), append(r.kinds, null), append(reading, nil)
		}
		reading[i], r.kinds[i] = f.value, max(r.kinds[i], kindOf(f.value))
		if s, ok := f.value.(string); ok {
			values += len(s) / 32
		}
	}
	values += len(reading)
	r.rows, r.values = append(r.rows, reading), r.values+values
	return values
}

// add takes a reading whose fields differ in more than case.
func (p *Packer) add(topic string, fields []field) error {
	if r := p.waiting[topic]; r != nil && !r.takes(fields) {
		if err := p.flush(topic); err != nil {
			return err
		}
	}
	if p.waiting[topic] == nil {
		p.waiting[topic] = &readings{places: map[string]int{}}
	}
	r := p.waiting[topic]
	p.Readings++
	if p.waitingValues += r.add(fields); p.waitingValues > maxWaitingValues {
		return p.flushAll()
	}
	if len(r.rows) >= p.options.Rows {
		return p.flush(topic)
	}
	return nil
}

func (p *Packer) flush(topic string) error {
	r := p.waiting[topic]
	if r == nil {
		return nil
	}
	delete(p.waiting, topic)
	p.waitingValues -= r.values
	e, err := clientpush.NewEncoder(p.options.Boot, r.names...)
	if err != nil {
		return err
	}
	e.Seq, e.Plain, e.MaxBytes = p.seqs[topic], p.options.Plain, p.options.Bytes
	for _, reading := range r.rows {
		reading = append(reading, make([]any, len(r.names)-len(reading))...)
		if err = e.Add(reading...); errors.Is(err, clientpush.ErrFull) {
			err = errors.Join(p.write(topic, e), e.Add(reading...))
		}
		if err != nil {
			return fmt.Errorf("topic %.100q: %w", topic, err)
		}
	}
	return p.write(topic, e)
}

func (p *Packer) write(topic string, e *clientpush.Encoder) (err error) {
	block := e.Flush()
	if p.options.SummaryOnly {
		if block, err = clientpush.SummaryOnly(block, p.options.Hold); err != nil {
			return err
		}
	}
	p.seqs[topic], p.Blocks, p.BlockBytes = e.Seq, p.Blocks+1, p.BlockBytes+len(block)
	return p.out.Write(capture.Message{Arrival: p.now, Topic: topic, Payload: block})
}

func (p *Packer) flushAll() error {
	for _, topic := range slices.Sorted(maps.Keys(p.waiting)) {
		if err := p.flush(topic); err != nil {
			return err
		}
	}
	return nil
}

// Close writes the last blocks.
func (p *Packer) Close() error { return errors.Join(p.flushAll(), p.out.Flush()) }

// repeatedName returns a name that two fields share, ignoring case, if there is one.
func repeatedName(fields []field) (name string, found bool) {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		key := strings.ToLower(f.name)
		if seen[key] {
			return f.name, true
		}
		seen[key] = true
	}
	return "", false
}
