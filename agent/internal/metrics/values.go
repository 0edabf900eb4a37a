package metrics

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/agent/internal/latest"
	"github.com/crocoedge/crocoedge/internal/row"
)

const maxLabelBytes = 200

// shown is a row that fits under the limit.
type shown struct {
	latest.Row
	of     *latest.Table
	labels []string
}

// values writes the views' numbers. Each view gets an equal share of what those before it left.
func (w *writer) values(views []*latest.Table, limit int) {
	var rows []shown
	w.family("view_keys_truncated", "Whether keys are left out for metrics.max_series.")
	for i, t := range views {
		fit := min(len(t.Rows), limit/(len(views)-i)/max(1, len(t.Numbers)))
		limit -= fit * max(1, len(t.Numbers))
		w.flag(t.Full || fit < len(t.Rows), "view", t.View)
		names, seen := labelNames(t), map[string]bool{}
		for _, r := range t.Rows[:fit] {
			labels := []string{"view", t.View}
			for k, column := range t.Keys {
				labels = append(labels, names[k], labelValue(r.Values[column]))
			}
			// To Prometheus NULL and the empty text are one, and a repeated series is an error.
			if id := fmt.Sprintf("%q", labels); !seen[id] {
				seen[id], rows = true, append(rows, shown{r, t, slices.Clip(labels)})
			}
		}
	}
	each := func(pick func(r shown, n int) (float64, bool)) {
		for _, r := range rows {
			for n, column := range r.of.Numbers {
				if r.Values[column].IsNull() {
					continue
				}
				if value, known := pick(r, n); known {
					w.sample(value, append(r.labels, "column", r.of.Columns[column].Name)...)
				}
			}
		}
	}
	bound := func(side int) func(shown, int) (float64, bool) {
		return func(r shown, n int) (float64, bool) {
			if r.Bounds == nil {
				return 0, false
			}
			end := [...]row.Value{r.Bounds[n].Low, r.Bounds[n].High}[side]
			if end.IsNull() {
				return math.Inf(2*side - 1), true
			}
			return end.Float(), true
		}
	}
	w.family("view_value", "A number in a key's newest row.")
	each(func(r shown, n int) (float64, bool) { return r.Values[r.of.Numbers[n]].Float(), true })
	w.family("view_value_low", "The least that it can be after a refresh.")
	each(bound(0))
	w.family("view_value_high", "The greatest that it can be after a refresh.")
	each(bound(1))
	w.family("view_bucket_timestamp_seconds", "The time of that row.")
	for _, r := range rows {
		if len(r.of.Times) == 0 {
			continue
		}
		if at := r.Values[r.of.Times[0]]; at.Type == row.Date {
			w.count(at.I*86400, r.labels...)
		} else if !at.IsNull() {
			w.sample(float64(at.I)/1e6, r.labels...)
		}
	}
}

// labelNames spells the key columns as labels, none of which is taken by us or by Prometheus.
func labelNames(t *latest.Table) []string {
	taken := []string{"view", "column", "job", "instance", "le", "quantile"}
	reserved := len(taken)
	for _, column := range t.Keys {
		name := strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
				return r
			}
			return '_'
		}, strings.ToLower(t.Columns[column].Name))
		for name == "" || name[0] < 'a' || slices.Contains(taken, name) {
			name = "key_" + name
		}
		taken = append(taken, name)
	}
	return taken[reserved:]
}

// labelValue ends a text that it has to change with a hash, so that keys stay apart.
func labelValue(v row.Value) string {
	if v.IsNull() {
		return ""
	}
	text := v.String()
	if len(text) <= maxLabelBytes && utf8.ValidString(text) {
		return text
	}
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return fmt.Sprintf("%s~%x", strings.ToValidUTF8(text[:min(len(text), maxLabelBytes)], ""), hash.Sum64())
}
