// Package metrics writes an agent's state in Prometheus's text format. It does so directly, since
// client_golang would add 0.9 MB to a binary that has none to spare, and all that it needs is to print.
package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

type writer struct {
	out []byte
	// heading is written before the family's first sample, so that one with none leaves no trace.
	name, heading string
}

// family starts one. A name that ends in _total is a counter's.
func (w *writer) family(name, help string) *writer {
	if !strings.HasPrefix(name, "process_") {
		name = "crocoedge_" + name
	}
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	w.name, w.heading = name, "# HELP "+name+" "+help+"\n# TYPE "+name+" "+kind+"\n"
	return w
}

// sample adds one to the family. Labels are pairs of name and value.
func (w *writer) sample(value float64, labels ...string) {
	w.out, w.heading = append(append(w.out, w.heading...), w.name...), ""
	for i, opening := 0, byte('{'); i < len(labels); i, opening = i+2, ',' {
		w.out = append(append(append(w.out, opening), labels[i]...), `="`...)
		for _, r := range labels[i+1] {
			switch r {
			case '\n':
				w.out = append(w.out, `\n`...)
			case '\\', '"':
				w.out = append(w.out, '\\', byte(r))
			default:
				w.out = append(w.out, string(r)...)
			}
		}
		w.out = append(w.out, '"')
	}
	if len(labels) > 0 {
		w.out = append(w.out, '}')
	}
	format := byte('g')
	if value > -1e15 && value < 1e15 && (value >= 1 || value <= -1) {
		format = 'f'
	}
	w.out = append(strconv.AppendFloat(append(w.out, ' '), value, format, -1, 64), '\n')
}

func (w *writer) count(value int64, labels ...string) { w.sample(float64(value), labels...) }

func (w *writer) flag(set bool, labels ...string) {
	if set {
		w.sample(1, labels...)
	} else {
		w.sample(0, labels...)
	}
}

func (w *writer) known(value *float64) {
	if value != nil {
		w.sample(*value)
	}
}

func (w *writer) time(t *time.Time, labels ...string) {
	if t != nil {
		w.sample(float64(t.UnixMilli())/1e3, labels...)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// counts writes a family for each heading, which is a name and its help, with a sample for each named thing.
func (w *writer) counts(label string, names []string, values func(name string) []int64, headings ...string) {
	rows := make([][]int64, len(names))
	for i, name := range names {
		rows[i] = values(name)
	}
	for column, heading := range headings {
		name, help, _ := strings.Cut(heading, " ")
		w.family(label+"_"+name, help)
		for i, name := range names {
			w.count(rows[i][column], label, name)
		}
	}
}
