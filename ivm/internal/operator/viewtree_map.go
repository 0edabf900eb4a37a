package operator

import (
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/aggfunc"
	"github.com/crocoedge/crocoedge/ivm/internal/index"
	"github.com/crocoedge/crocoedge/ivm/internal/ring"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// payloadMap is one of a view tree's stored maps from the values of some variables to a payload.
type payloadMap struct {
	tree      *viewTree
	variables []int
	table     entryKeys
	payloads  ring.Payloads
	// index, if set, finds entries by the first indexed variables.
	index   *chainIndex
	indexed int
	// extremes holds a min or max beside each payload, for each variable in extremeOf.
	extremes  []aggfunc.State
	extremeOf []int
	touched   []bool
	key       []byte
	resting   *restingMap
}

// entryKeys is an index.Keys, except at the root.
type entryKeys interface {
	keyCount
	Add(key []byte) (id int32, added bool)
	Find(key []byte) (id int32, ok bool)
	Key(id int32) []byte
	Delete(id int32)
	Sorted() []int32
	Bytes() int64
}

func (t *viewTree) newMap(variables []int, width int) *payloadMap {
	m := &payloadMap{tree: t, variables: variables, table: index.NewKeys(), payloads: ring.Payloads{Width: width}}
	t.maps = append(t.maps, m)
	return m
}

func (m *payloadMap) addExtreme(variable int, appendOnly bool) error {
	v := m.tree.node.Variables[variable]
	states, err := aggfunc.New([]plan.Call{{Func: v.Func, Args: []*expr.Expr{expr.Column(0, v.Type)}, Type: v.Type}}, appendOnly)
	m.extremes, m.extremeOf = append(m.extremes, states...), append(m.extremeOf, variable)
	return err
}

// entry finds or makes the entry for the variables' current values.
func (m *payloadMap) entry() (id int32, added bool) {
	m.tree.graph.Lookups++
	m.key = m.tree.appendValues(m.key[:0], m.variables)
	if id, added = m.table.Add(m.key); int(id) == len(m.touched) {
		m.touched = append(m.touched, false)
		for _, state := range m.extremes {
			state.Append()
		}
	}
	if added && m.index != nil {
		m.key = m.tree.appendValues(m.key[:0], m.variables[:m.indexed])
		m.index.insert(id, m.key)
	}
	return id, added
}

// add changes the entry for the variables' current values.
func (m *payloadMap) add(change []ring.Number) {
	id, _ := m.entry()
	if m.payloads.Add(&m.tree.calculator, id, change); m.payloads.Empty(id) {
		m.drop(id)
	}
}

func (m *payloadMap) drop(id int32) {
	if m.index != nil {
		m.index.remove(id)
	}
	for _, state := range m.extremes {
		state.Clear(id)
	}
	m.touched[id] = false
	m.payloads.Clear(id)
	m.table.Delete(id)
}

// first returns an entry that has the given key for the indexed variables, or for all if there is no index.
func (m *payloadMap) first(key []byte) int32 {
	m.tree.graph.Lookups++
	if m.index != nil {
		return m.index.first(key)
	}
	if id, ok := m.table.Find(key); ok {
		return id
	}
	return endOfChain
}

func (m *payloadMap) next(id int32) int32 {
	if m.index == nil {
		return endOfChain
	}
	m.tree.graph.Lookups++
	return m.index.next(id)
}

// recall gives the variables an entry's values, but for some at the start whose length is known.
func (m *payloadMap) recall(id int32, skipVariables, skipBytes int) {
	t, key := m.tree, m.table.Key(id)[skipBytes:]
	for _, v := range m.variables[skipVariables:] {
		var part []byte
		part, key, _ = cutValue(key, t.node.Variables[v].Type)
		t.values[v] = append(t.values[v][:0], part...)
	}
}

// setValues is recall for a key that may be damaged.
func (m *payloadMap) setValues(key string) bool {
	t := m.tree
	for _, v := range m.variables {
		part, rest, ok := cutKeyPart(key, t.node.Variables[v].Type)
		if !ok {
			return false
		}
		t.values[v], key = append(t.values[v][:0], part...), rest
	}
	return key == ""
}

func (m *payloadMap) bytes() int64 {
	total := m.table.Bytes() + m.payloads.Bytes() + int64(cap(m.touched))
	if m.index != nil {
		total += m.index.bytes()
	}
	for _, state := range m.extremes {
		total += state.Bytes()
	}
	return total
}

func (m *payloadMap) save(to *saved.Writer) {
	to.Int(int64(m.table.Len()))
	for _, id := range m.table.Sorted() {
		to.Text(string(m.table.Key(id)))
		m.payloads.Save(&m.tree.calculator, to, id)
		for _, state := range m.extremes {
			state.Save(to, id)
		}
	}
}

func (m *payloadMap) load(from *saved.Reader) {
	for n := from.Int(); n > 0 && from.Require(m.setValues(from.Text()), "bad key"); n-- {
		id, added := m.entry()
		if !from.Require(added, "repeated key") {
			return
		}
		m.payloads.Load(from, id)
		for _, state := range m.extremes {
			state.Load(from, id)
		}
	}
}
