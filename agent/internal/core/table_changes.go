package core

import "math"

const (
	changesPrefix = "changes/"
	// longQuiet is a stretch of the log that is worth not reading at start-up.
	longQuiet = 1 << 10
)

// tableChanges says where in the log a table's changes lie, so that recovering
// it does not read months of other sources' records.
type tableChanges struct {
	// There is none at or after end, nor in [quietFrom, quietTo).
	end, quietFrom, quietTo int64
}

func (n *tableChanges) fields() []*int64 { return []*int64{&n.end, &n.quietFrom, &n.quietTo} }

// noteTableChange follows the logging of a table's changes from a position on.
func (c *Core) noteTableChange(s *source, from uint64) {
	var n tableChanges
	key := keyOf(changesPrefix, s.def.Name)
	if c.loadNumbers(key, n.fields()...); n.end > 0 && int64(from)-n.end >= longQuiet {
		n.quietFrom, n.quietTo = n.end, int64(from)
	}
	n.end = int64(c.store.Head())
	c.saveNumbers(key, n.fields()...)
}

// changesAfter returns ranges of the log that hold all of a table's changes from a position on.
func (c *Core) changesAfter(s *source, cut uint64) [][2]uint64 {
	n, head := tableChanges{end: math.MaxInt64}, c.store.Head()
	if len(c.store.Lost()) == 0 { // Damage may have left older values in the state.
		if s.counts.rows == 0 {
			return nil
		}
		c.loadNumbers(keyOf(changesPrefix, s.def.Name), n.fields()...)
	}
	return [][2]uint64{{cut, uint64(n.quietFrom)}, {max(cut, uint64(n.quietTo)), min(head, uint64(n.end))}}
}
