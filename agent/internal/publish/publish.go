// Package publish turns the changes of a view into the messages of its PUBLISH TO.
package publish

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Changes gathers the net change of a view over a refresh.
type Changes struct {
	def *catalog.View
	// weights has the stored form of each row that came or went.
	weights map[string]int64
	values  []row.Value
	stored  []byte
}

// New returns an empty set of changes for a view that has a PUBLISH TO.
func New(def *catalog.View) *Changes { return &Changes{def: def, weights: map[string]int64{}} }

// Add takes changes of the view's rows.
func (c *Changes) Add(b *row.Batch) {
	for i, weight := range b.Weights {
		c.values = b.Row(i, c.values)[:c.def.Columns.Shown()]
		c.stored = row.AppendValues(c.stored[:0], c.values)
		if c.weights[string(c.stored)] += weight; c.weights[string(c.stored)] == 0 {
			delete(c.weights, string(c.stored))
		}
	}
}

// Discard forgets the changes.
func (c *Changes) Discard() { c.weights = map[string]int64{} }

// Message is one change. Its payload lacks the opening brace, so that an id can go first.
type Message struct {
	Topic string
	Rest  []byte
}

type change struct {
	key, topic string
	values     []row.Value
}

// Take returns and forgets the changes: deletions, then upserts, each in the order of their keys.
// A row that another replaces under the same key and topic needs no deletion.
func (c *Changes) Take(gateway string) []Message {
	if len(c.weights) == 0 {
		return nil
	}
	var gone, come []change
	replaced := map[[2]string]bool{}
	for _, stored := range slices.Sorted(maps.Keys(c.weights)) {
		next := c.describe(stored, gateway)
		if weight := c.weights[stored]; weight < 0 {
			gone = append(gone, slices.Repeat([]change{next}, int(min(-weight, row.BatchRows)))...)
		} else {
			come = append(come, slices.Repeat([]change{next}, int(min(weight, row.BatchRows)))...)
			replaced[[2]string{next.key, next.topic}] = true
		}
	}
	c.Discard()
	gone = slices.DeleteFunc(gone, func(old change) bool { return replaced[[2]string{old.key, old.topic}] })
	return slices.Concat(c.messages("delete", gone, gateway), c.messages("upsert", come, gateway))
}

func (c *Changes) describe(stored, gateway string) change {
	values := (&row.Reader{Rest: []byte(stored)}).Values()
	var key []byte
	for _, column := range c.def.Publish.Key {
		key = row.AppendKey(key, values[column])
	}
	return change{key: string(key), topic: alert.FillTopic(c.def.Publish.Topic, values, gateway), values: values}
}

func (c *Changes) messages(op string, changes []change, gateway string) []Message {
	order.Stable(changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	messages := make([]Message, len(changes))
	for i, change := range changes {
		rest := row.AppendJSONString([]byte(`"gateway":`), gateway)
		rest = row.AppendJSONString(append(rest, `,"view":`...), c.def.Name)
		rest = fmt.Appendf(rest, `,"op":%q,"row":{`, op)
		for column, v := range change.values {
			if column > 0 {
				rest = append(rest, ',')
			}
			rest = row.AppendJSON(append(row.AppendJSONString(rest, c.def.Columns[column].Name), ':'), v)
		}
		messages[i] = Message{Topic: change.topic, Rest: append(rest, "}}"...)}
	}
	return messages
}
