package alert_test

import (
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// model is one alert, evaluated the plain way: every condition on every row, and a timer for each key.
type model struct {
	def       *catalog.Alert
	keys      map[row.Value]*modelKey
	published []string
}

type modelKey struct {
	holding, firing         bool
	newest, since, lastTrue int64
	// began is when the hold or the silence started, in microseconds on the agent's clock.
	began, length, notBefore int64
	evidence                 []row.Value
}

func (m *model) emit(id row.Value, k *modelKey, firing bool, evidence []row.Value, at, seen int64) {
	k.holding, k.firing = false, firing
	m.published = append(m.published, describe(alert.Change{Firing: firing, Key: []row.Value{id}, Row: evidence, At: at, Seen: seen}))
}

func (m *model) expireBefore(now int64) {
	for id, k := range m.keys {
		switch deadline := max(k.began+k.length, k.notBefore); {
		case !k.holding || deadline >= now:
		case m.def.When == nil:
			m.emit(id, k, true, nil, deadline, deadline)
		default:
			m.emit(id, k, true, k.evidence, k.since+k.length, deadline)
		}
	}
}

func (m *model) restart(now int64) {
	for _, k := range m.keys {
		if m.def.When != nil {
			k.notBefore = now + 2*row.Second
		}
	}
}

func (m *model) observe(b *row.Batch, arrivals []alert.Arrival) {
	eval := func(e *expr.Expr, otherwise row.Value) func(int) row.Value {
		if e == nil {
			return func(int) row.Value { return otherwise }
		}
		values, _ := expr.Compile(e).Eval(b)
		return values.Value
	}
	where, when, clear := eval(m.def.Where, row.BoolValue(true)), eval(m.def.When, row.Value{}), eval(m.def.Clear, row.Value{})
	hold := eval(m.def.For, row.Value{})
	for i, arrival := range arrivals {
		if m.expireBefore(arrival.Wall); !where(i).True() {
			continue
		}
		id, ts, now := b.Cols[m.def.Per[0]].Value(i), b.Cols[1].Ints[i], arrival.Wall
		k, known := m.keys[id]
		if !known {
			k = &modelKey{newest: ts}
			m.keys[id] = k
		}
		late, isFalse := ts < k.newest, when(i) == row.BoolValue(false)
		switch k.newest = max(k.newest, ts); {
		case m.def.When == nil && known && arrival.Replayed:
		case m.def.When == nil:
			if k.firing {
				m.emit(id, k, false, nil, ts, now)
			}
			k.holding, k.began, k.length = true, now, int64(m.def.SilentFor/time.Microsecond)
		case k.firing:
			if !late && (clear(i).True() || m.def.Clear == nil && isFalse) {
				m.emit(id, k, false, m.evidence(b, i), ts, now)
			}
		case when(i).True() && m.def.For == nil:
			m.emit(id, k, true, m.evidence(b, i), ts, now)
		case when(i).True() && late && !k.holding && !hold(i).IsNull() && hold(i).Span().Length() > 0:
		case when(i).True() && !hold(i).IsNull():
			k.evidence, k.length = m.evidence(b, i), hold(i).Span().Length()
			m.hold(id, k, ts, now)
		case isFalse && ts >= k.lastTrue:
			k.holding = false
		}
	}
}

func (m *model) hold(id row.Value, k *modelKey, ts, now int64) {
	if !k.holding {
		k.holding, k.since, k.lastTrue, k.began, k.notBefore = true, k.newest, ts, now, now
	}
	if ts > max(k.lastTrue, k.since) {
		k.began, k.notBefore = now-(ts-k.since), now
	}
	k.lastTrue, k.notBefore = max(k.lastTrue, ts), max(k.notBefore, now)
	if max(k.lastTrue, k.since)-k.since >= k.length {
		m.emit(id, k, true, k.evidence, ts, now)
	}
}

func (m *model) evidence(b *row.Batch, i int) (values []row.Value) {
	read := make([]bool, len(b.Cols))
	for _, e := range []*expr.Expr{m.def.When, m.def.Clear, m.def.For} {
		e.MarkColumns(read)
	}
	for column, isRead := range read {
		if isRead {
			values = append(values, b.Cols[column].Value(i))
		}
	}
	return values
}
