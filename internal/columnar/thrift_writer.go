package columnar

import (
	"encoding/binary"

	"github.com/crocoedge/crocoedge/internal/row"
)

// thriftWriter appends the members of one struct in Thrift's compact protocol. Their numbers must rise, by 15 at most.
// parquet-go's encoder works by reflection, and would add 0.3 MB to the binary.
type thriftWriter struct {
	out  []byte
	last int
}

func (t *thriftWriter) head(number int, kind byte) {
	t.out, t.last = append(t.out, byte(number-t.last)<<4|kind), number
}

func (t *thriftWriter) number(number int, kind byte, value int64) {
	t.head(number, kind)
	t.out = binary.AppendVarint(t.out, value)
}

func (t *thriftWriter) text(number int, value string) {
	t.head(number, kindBinary)
	t.out = row.AppendString(t.out, value)
}

// list starts a list, whose items the caller appends.
func (t *thriftWriter) list(number int, kind byte, items int) {
	t.head(number, kindList)
	if t.out = append(t.out, byte(min(items, 15))<<4|kind); items >= 15 {
		t.out = binary.AppendUvarint(t.out, uint64(items))
	}
}

// member appends a struct as a member. members may be nil.
func (t *thriftWriter) member(number int, members func()) {
	t.head(number, kindStruct)
	t.item(members)
}

// item appends a struct as a list's item, or alone.
func (t *thriftWriter) item(members func()) {
	outer := t.last
	if t.last = 0; members != nil {
		members()
	}
	t.out, t.last = append(t.out, 0), outer
}
