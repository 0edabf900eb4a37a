package core

import (
	"fmt"
	"slices"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// decoder turns messages into the rows that pass a stream's WHERE.
type decoder struct {
	*payload.Decoder
	where *expr.Program
	// unfiltered and kept are scratch space for WHERE.
	unfiltered *row.Batch
	kept       []int32
	// fault is why WHERE failed on a row of the last message, or is empty.
	fault string
}

func newDecoder(def *catalog.Stream, needs []bool) (*decoder, error) {
	needs = slices.Clone(needs)
	def.Where.MarkColumns(needs)
	inner, err := payload.NewDecoder(def.Payload, needs)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", def.Name, err)
	}
	d := &decoder{Decoder: inner}
	if def.Where != nil {
		d.where, d.unfiltered = expr.Compile(def.Where), row.NewBatch(def.Columns)
	}
	return d, nil
}

// decode appends a message's rows to a batch, or on an error none of them.
func (d *decoder) decode(m payload.Message, into *row.Batch) (payload.Notes, error) {
	if d.where == nil {
		return d.Decode(m, into)
	}
	d.unfiltered.Truncate(0)
	d.kept, d.fault = d.kept[:0], ""
	notes, err := d.Decode(m, d.unfiltered)
	if err != nil || d.unfiltered.Len() == 0 {
		return notes, err
	}
	passes, faults := d.where.Eval(d.unfiltered)
	if len(faults) > 0 {
		d.fault = faults[0].Cause
	}
	for i := range d.unfiltered.Len() {
		if passes.True(i) {
			d.kept = append(d.kept, int32(i))
		}
	}
	into.AppendPicked(d.unfiltered, d.kept)
	return notes, nil
}

func allColumns(schema row.Schema) []bool { return slices.Repeat([]bool{true}, len(schema)) }
