package impact

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
)

// monitorVersion is the first byte of a monitor's head, and also stands for the layout of its devices.
const monitorVersion = 1

// Save gives set each part of the monitor that has changed. Names sort in the order that Load needs.
func (m *Monitor) Save(set func(name string, value []byte)) {
	d := &m.devices
	if m.changed || d.crowdUnsaved {
		set("", m.appendHead(nil))
	}
	for _, i := range d.unsaved {
		device := &d.list[i]
		set(fmt.Sprintf("%04d", i), append(binary.AppendVarint(nil, device.newest), device.id...))
		device.unsaved = false
	}
	m.changed, d.crowdUnsaved, d.unsaved = false, false, d.unsaved[:0]
}

// meaning changes when what was heard under one declaration says nothing under another.
func (m *Monitor) meaning() string {
	meaning := m.Def.Stream.Name + " " + m.Def.Stream.Columns[m.Def.Stream.TimeColumn].Name + " " + m.Def.SQL
	for _, c := range m.devices.columns {
		column := m.Def.Stream.Columns[c]
		meaning += " " + column.Name + " " + column.Type.String()
	}
	return meaning
}

func (m *Monitor) appendHead(to []byte) []byte {
	to = binary.AppendVarint(binary.AppendVarint(append(to, monitorVersion), m.Violations), m.LastAt)
	to = row.AppendString(row.AppendString(to, m.LastCause), m.meaning())
	to = binary.AppendVarint(binary.AppendVarint(to, m.devices.beforeDeclared), m.devices.crowd)
	for _, counted := range m.intervals {
		to = binary.AppendVarint(binary.AppendVarint(to, counted.number), counted.rows)
	}
	return to
}

// Load reads the values that Save gave, in the order of their names, into a new monitor. If the constraint
// was another then, it takes only the violations and reports that the saved parts are to be deleted.
func (m *Monitor) Load(values iter.Seq[[]byte]) (outdated bool, err error) {
	head := true
	for value := range values {
		r := row.Reader{Rest: value}
		if head {
			outdated, err = m.readHead(&r)
		} else if newest := r.Varint(); r.Err == nil {
			m.devices.add(string(r.Rest), newest)
		}
		if head = false; err == nil {
			err = r.Err
		}
		if err != nil {
			return false, fmt.Errorf("read the state of constraint %s: %w", m.Def.Name, err)
		}
		if outdated {
			break
		}
	}
	return outdated, nil
}

func (m *Monitor) readHead(r *row.Reader) (outdated bool, err error) {
	if version := r.Byte(); version != monitorVersion {
		return false, cmp.Or(newer.Check("constraint", version, monitorVersion), row.ErrEncoding)
	}
	if m.Violations, m.LastAt, m.LastCause = r.Varint(), r.Varint(), r.Text(); r.Text() != m.meaning() {
		return true, nil
	}
	m.devices.beforeDeclared, m.devices.crowd, m.changed = r.Varint(), r.Varint(), false
	for len(r.Rest) > 0 && r.Err == nil {
		m.intervals = append(m.intervals, interval{r.Varint(), r.Varint()})
	}
	return false, nil
}
