package aggfunc

import (
	"encoding/binary"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// sorter turns the rows of a call whose Args are a value and then sort keys into entries that sort as the rows do:
//
//	sort keys | value, which breaks ties | length of the sort keys (4 bytes)
type sorter struct {
	value row.Schema
	// order has two BOOLEANs for each sort key, as Call.Params does: descending, and NULLs first.
	order []row.Value
	// A row is passed over if one of these arguments is NULL.
	required []int
	entry    []byte
}

func newSorter(call plan.Call, required ...int) (_ sorter, ok bool) {
	n := 2 * (len(call.Args) - 1)
	if n < 0 || len(call.Params) < n || len(required) > 0 && required[len(required)-1] >= len(call.Args) {
		return sorter{}, false
	}
	return sorter{value: argumentSchema(call)[:1], order: call.Params[:n], required: required}, true
}

// encode leaves row i in s.entry, unless it is passed over.
func (s *sorter) encode(args []row.Vector, i int) bool {
	for _, c := range s.required {
		if args[c].IsNull(i) {
			return false
		}
	}
	entry := s.entry[:0]
	for c := 1; c < len(args); c++ {
		start := len(entry)
		entry = keys.Append(entry, args[c:c+1], i)
		descending, nullsFirst := s.order[2*c-2].True(), s.order[2*c-1].True()
		if null := args[c].IsNull(i); null && nullsFirst {
			entry[start] = 0
		} else if descending && !null {
			for at := start + 1; at < len(entry); at++ {
				entry[at] = ^entry[at]
			}
		}
	}
	s.entry = binary.LittleEndian.AppendUint32(keys.AppendSpelled(entry, args[:1], i), uint32(len(entry)))
	return true
}

// decode returns an entry's value, or NULL for what is not an entry.
func (s *sorter) decode(entry string) row.Value {
	end := len(entry) - 4
	if end < 0 {
		return row.Value{}
	}
	var buf [1]row.Value
	start := min(binary.LittleEndian.Uint32([]byte(entry[end:])), uint32(end))
	if values, ok := keys.DecodeSpelled(buf[:], entry[start:end], s.value); ok {
		return values[0]
	}
	return row.Value{}
}

// sortedRows keeps every entry. Its result is the value of the first.
type sortedRows struct {
	values[string]
	sorter sorter
}

func (s *sortedRows) Add(groups []int32, args []row.Vector, weights []int64) {
	for i, g := range groups {
		if s.sorter.encode(args, i) {
			s.add(g, string(s.sorter.entry), weights[i])
		}
	}
}

func (s *sortedRows) Result(g int32) (row.Value, error) {
	entry, _ := s.sets[g].end(false)
	return s.sorter.decode(entry), nil
}
