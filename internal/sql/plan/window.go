package plan

import (
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Window adds a column for each call to its input's rows. Within a partition, rows
// that tie on Order are peers, and are numbered by the whole row.
type Window struct {
	Input     Node
	Partition []int
	Order     []SortKey
	Calls     []WindowCall
}

// WindowCall is a function with OVER. Func is an aggregate, or one of:
//
//	row_number rank dense_rank percent_rank cume_dist   no Args
//	ntile                                               N buckets
//	lag lead                                            Args are the value and the default; N is the distance
//	first_value last_value nth_value                    Args is the value; N is nth_value's place, from 1
type WindowCall struct {
	Call
	N           int64
	IgnoreNulls bool
	Frame       Frame
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

const (
	// RangeFrame measures the one ORDER BY column, and takes peers together.
	RangeFrame FrameUnit = iota
	// RowsFrame counts rows.
	RowsFrame
	// GroupsFrame counts groups of peers.
	GroupsFrame
)

// Frame is the rows that a call sees. The binder always spells it out.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameEdge
}

// EdgeKind is where a frame starts or ends.
type EdgeKind uint8

// The kinds of edge, in the order of the rows.
const (
	UnboundedPreceding EdgeKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameEdge is one end of a frame.
type FrameEdge struct {
	Kind EdgeKind
	// Offset is not negative. It is a BIGINT, except that a RangeFrame has an INTERVAL
	// over a TIMESTAMP and a DOUBLE over a DOUBLE. A DATE is ordered as a TIMESTAMP.
	Offset row.Value
}

func (n *Window) Schema() row.Schema {
	columns := slices.Clone(n.Input.Schema())
	for _, call := range n.Calls {
		columns = append(columns, row.Column{Name: call.Func, Type: call.Type})
	}
	return columns
}

func (n *Window) Inputs() []Node { return []Node{n.Input} }
