package impact

import "github.com/crocoedge/crocoedge/internal/row"

// ForgetAfter follows a step back of the clock. A device that was heard after what is now the
// present would never count as silent, so it counts as not heard since the declaration.
func (m *Monitor) ForgetAfter(now int64) {
	const slack = 60 * row.Second
	d := &m.devices
	if d.beforeDeclared > now+slack {
		d.beforeDeclared, m.changed = now, true
	}
	for i := range d.list {
		if device := &d.list[i]; device.newest > now+slack {
			if device.newest = d.beforeDeclared; !device.unsaved {
				device.unsaved, d.unsaved = true, append(d.unsaved, i)
			}
		}
	}
}
