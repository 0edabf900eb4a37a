package window

import (
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/ivm/internal/ranked"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Save writes the rows with their results. Of the calls' states it writes only what stands for forgotten rows.
func (w *Window) Save(to *saved.Writer) {
	to.Int(w.partitions.Len())
	for item := range w.partitions.All() {
		p := item.Value
		to.Text(p.key)
		for item := range p.rows.All() {
			to.Int(item.Weight)
			to.Text(w.Codec.Stored(item.Key, item.Value.parts))
			for _, v := range item.Value.results {
				to.Int(int64(v.Type))
				to.Int(v.I)
				to.Text(v.S)
			}
		}
		to.Int(0)
		if w.forgets {
			w.saveForgotten(to, p)
		}
	}
}

func (w *Window) saveForgotten(to *saved.Writer, p *partition) {
	to.Int(p.forgotten)
	to.Int(p.forgottenGroups)
	to.Int(p.settled)
	for i, c := range w.calls {
		s := &p.calls[i]
		if c.state != nil && c.frame.running() {
			to.Int(s.to)
			c.state.Save(to, p.slot)
		}
		if c.lists {
			for item := range s.listed.All() {
				if p.rows.Find(item.Key) != nil {
					break
				}
				to.Int(item.Weight)
				to.Text(w.Codec.Stored(item.Key, item.Value))
			}
			to.Int(0)
		}
	}
}

// Load reads what Save wrote into an empty Window.
func (w *Window) Load(from *saved.Reader) {
	for n := from.Int(); n > 0 && from.Err() == nil; n-- {
		key := from.Text()
		if !from.Require(w.partitions.Start(key) == w.partitions.Len(), "partitions out of order") {
			return
		}
		p := w.partition(key)
		w.loadRows(from, p, func(key string, parts ranked.Parts, weight int64) {
			if results := w.loadResults(from, weight); from.Require(p.rows.Start(key) == p.rows.Len(), "rows out of order") {
				w.add(p, key, parts, p.rows.Len(), weight)
				p.rows.Find(key).Value.results = results
				p.resultBytes += sizeOf(results)
			}
		})
		if w.forgets {
			w.loadForgotten(from, p)
		}
		w.measure(p)
	}
}

func (w *Window) loadRows(from *saved.Reader, p *partition, take func(key string, parts ranked.Parts, weight int64)) {
	for weight := from.Int(); weight != 0; weight = from.Int() {
		key, parts, ok := w.Codec.Restore(from.Text())
		if from.Require(ok && weight > 0 && weight < far && int(parts.Partition) == len(p.key) && strings.HasPrefix(key, p.key), "bad row") {
			take(key, parts, weight)
		}
	}
}

func (w *Window) loadResults(from *saved.Reader, copies int64) (results []row.Value) {
	for ; copies > 0 && from.Err() == nil; copies-- {
		for _, c := range w.calls {
			v := row.Value{Type: row.Type(from.Int()), I: from.Int(), S: from.Text()}
			from.Require(v.IsNull() || v.Type == failed || v.Type == c.Type, "bad result")
			results = append(results, v)
		}
	}
	return results
}

func (w *Window) loadForgotten(from *saved.Reader, p *partition) {
	position := func() int64 {
		if n := from.Int(); from.Require(n >= 0 && n <= p.rows.Len(), "bad position") {
			return n
		}
		return 0
	}
	p.forgotten, p.forgottenGroups, p.settled = from.Int(), from.Int(), position()
	for i, c := range w.calls {
		s := &p.calls[i]
		if c.state != nil && c.frame.running() {
			s.to = position()
			c.state.Load(from, p.slot)
		}
		if c.lists {
			w.loadRows(from, p, func(key string, parts ranked.Parts, weight int64) { s.listed.Add(key, weight, parts) })
		}
	}
	w.scheduleAfterChange(p)
}
