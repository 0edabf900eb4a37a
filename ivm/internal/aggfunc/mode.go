package aggfunc

import (
	"encoding/binary"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// mode is the commonest value, and the least of several.
type mode struct {
	of row.Type
	// byValue holds each value's key with its count. byCount has the same keys, behind their counts in falling order.
	byValue, byCount values[string]
	key              []byte
}

const countBytes = 8

func newMode(call plan.Call, _ bool) State {
	if len(call.Args) != 1 {
		return nil
	}
	return &mode{of: call.Args[0].Type, byValue: keyValues(), byCount: keyValues()}
}

func (m *mode) Add(groups []int32, args []row.Vector, weights []int64) {
	for i, g := range groups {
		if !args[0].IsNull(i) {
			m.key = keys.Append(m.key[:0], args, i)
			m.add(g, string(m.key), weights[i])
		}
	}
}

func (m *mode) add(g int32, key string, weight int64) {
	list := func(count, change int64) {
		if count > 0 {
			m.key = append(binary.BigEndian.AppendUint64(m.key[:0], ^uint64(count)), key...)
			m.byCount.add(g, string(m.key), change)
		}
	}
	old, now := m.byValue.add(g, key, weight)
	list(old, -1)
	list(now, 1)
}

func (m *mode) Result(g int32) (v row.Value, _ error) {
	if entry, ok := m.byCount.sets[g].end(false); ok {
		v, _, _ = keys.DecodeValue(entry[countBytes:], m.of)
	}
	return v, nil
}

func (m *mode) Append() {
	m.byValue.Append()
	m.byCount.Append()
}

func (m *mode) Clear(g int32) {
	m.byValue.Clear(g)
	m.byCount.Clear(g)
}

func (m *mode) Bytes() int64                   { return m.byValue.Bytes() + m.byCount.Bytes() }
func (m *mode) Save(to *saved.Writer, g int32) { m.byValue.Save(to, g) }

func (m *mode) Load(from *saved.Reader, g int32) {
	for weight := from.Int(); weight != 0; weight = from.Int() {
		m.add(g, from.Text(), weight)
	}
}
