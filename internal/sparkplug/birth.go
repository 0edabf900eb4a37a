package sparkplug

import (
	"bytes"
	"fmt"
)

// Memory is counted as the bytes of each name and message, plus these.
const (
	metricOverhead = 128
	birthOverhead  = 512
	keptOverhead   = 128
)

// birth is what the latest birth of a node or of one device declared.
type birth struct {
	names map[string]*definition
	// aliases has nil for one that the birth gave to several metrics.
	aliases map[uint64]*definition
	cost    int
}

type definition struct {
	name     []byte
	datatype datatype
}

func (d *definition) fits(m *metric) bool {
	return d.datatype.carries(m.value.number) && (m.datatype == typeUnknown || m.datatype == d.datatype)
}

// newBirth also returns the declarations alone, as a payload that gives the same birth.
func newBirth(p *payload) (b *birth, stored []byte, err error) {
	b = &birth{names: make(map[string]*definition, len(p.metrics)), aliases: map[uint64]*definition{}, cost: birthOverhead}
	stored, err = b.declare(appendNumber(nil, payloadTime, p.time), p.metrics, nil)
	return b, stored, err
}

func (b *birth) declare(stored []byte, metrics []metric, parent []byte) ([]byte, error) {
	var entry []byte
	for ; len(metrics) > 0; metrics = metrics[1+metrics[0].members:] {
		m := &metrics[0]
		if m.definition {
			continue
		}
		if len(m.name) == 0 {
			return nil, fmt.Errorf("the birth's metric at byte %d has no name", m.raw.at)
		}
		name, err := fullName(parent, m)
		if err != nil {
			return nil, err
		}
		d := &definition{bytes.Clone(name), m.datatype}
		b.names[string(name)], b.cost = d, b.cost+metricOverhead+2*len(name)
		entry = appendNumber(appendBytes(entry[:0], metricName, name), metricDatatype, uint64(m.datatype))
		if m.hasAlias {
			if other, taken := b.aliases[m.alias]; taken && (other == nil || !bytes.Equal(other.name, name)) {
				d = nil
			}
			b.aliases[m.alias], entry = d, appendNumber(entry, metricAlias, m.alias)
		}
		if stored, err = b.declare(appendBytes(stored, payloadMetrics, entry), metrics[1:1+m.members], name); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// session returns the bdSeq of a node's birth or death, plus one, or 0 if it has none.
func (p *payload) session(b *birth) uint64 {
	for i := 0; i < len(p.metrics); i += 1 + p.metrics[i].members {
		m := &p.metrics[i]
		name := m.name
		if len(name) == 0 && b != nil && b.aliases[m.alias] != nil {
			name = b.aliases[m.alias].name
		}
		if string(name) == "bdSeq" && (m.value.number == intValue || m.value.number == longValue) {
			return m.value.bits + 1
		}
	}
	return 0
}

// admit checks that there is room for a birth.
func (h *Host) admit(n *node, device string, b *birth) error {
	metrics, devices := len(b.names), min(len(device), 1)
	for name, other := range n.births {
		metrics, devices = metrics+len(other.names), devices+min(len(name), 1)
	}
	switch {
	case metrics > maxMetrics:
		return fmt.Errorf("the node and its devices have more than %d metrics", maxMetrics)
	case devices > maxDevices:
		return fmt.Errorf("the node has more than %d devices", maxDevices)
	case h.birthBytes+b.cost > maxBirthBytes:
		return fmt.Errorf("the births of all nodes take more than %d MiB", maxBirthBytes>>20)
	}
	return nil
}

func (h *Host) forgetBirth(n *node, device string) {
	if b := n.births[device]; b != nil {
		h.birthBytes -= b.cost
		delete(n.births, device)
		h.store.Delete(birthKey(n.Node, device))
	}
}
