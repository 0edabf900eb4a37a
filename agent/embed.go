package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

// ErrRejected is in the error of an Ingest that stored all its messages but some that no stream or table takes.
var ErrRejected = core.ErrRejected

// Message is what a device would publish.
type Message struct {
	Topic   string
	Payload []byte
}

// Ingest takes messages as if a broker had brought them, and returns once they are on disk. It waits while the store is full.
// A call costs a commit, so pass many at once. If ctx ends first, they are stored all or none.
func (a *Agent) Ingest(ctx context.Context, messages ...Message) error {
	own := make([]mqtt.Message, len(messages))
	for i, m := range messages {
		own[i] = mqtt.Message{Topic: m.Topic, Payload: bytes.Clone(m.Payload), QoS: 1}
	}
	return a.loop.Ingest(ctx, own)
}

// Alert is a change of an alert's state.
type Alert struct {
	// ID is that of the message which is published for it.
	ID, Name string
	// Firing is false if the alert has resolved.
	Firing bool
	// Key has the PER columns, and Row the values that decided it, as encoding/json decodes them.
	Key, Row map[string]any
	At       time.Time
}

// SubscribeAlerts yields each change of an alert from now on, once it is on disk, in any tier. They are read from the store, so
// a slow reader misses none. The subscription lasts until ctx ends or the loop is left, and can be ranged over once.
func (c *Client) SubscribeAlerts(ctx context.Context) (iter.Seq2[Alert, error], error) {
	return subscribe(ctx, c, core.Watch{Alerts: true}, func(values map[string]any) Alert {
		text := func(column string) string { s, _ := values[column].(string); return s }
		alert := Alert{ID: text("id"), Name: text("alert"), Firing: text("state") == "firing"}
		alert.At, _ = values["changed_at"].(time.Time)
		_ = json.Unmarshal([]byte(text("key")), &alert.Key) // Either may be NULL.
		_ = json.Unmarshal([]byte(text("evidence")), &alert.Row)
		return alert
	})
}

// Change is a row that has come to a view, or gone from it. A row that changes goes, and then comes.
type Change struct {
	Deleted bool
	// Row has the values of Result.Rows, by column.
	Row map[string]any
}

// SubscribeView yields the rows of a view or table, and then their changes: at each refresh or, with no REFRESH WHEN, at most
// once a second while the tier allows. A slow reader gets them merged. It lasts as long as SubscribeAlerts does.
func (c *Client) SubscribeView(ctx context.Context, name string) (iter.Seq2[Change, error], error) {
	return subscribe(ctx, c, core.Watch{Statement: sql.ChangesOf(name), Passive: true}, func(values map[string]any) Change {
		deleted := values[report.OpColumn] == report.OpDelete
		delete(values, report.OpColumn)
		return Change{Deleted: deleted, Row: values}
	})
}

func subscribe[T any](ctx context.Context, c *Client, w core.Watch, convert func(map[string]any) T) (iter.Seq2[T, error], error) {
	ctx, stop := context.WithCancel(ctx)
	next, err := c.service.Stand(ctx, w)
	if err != nil {
		stop()
		return nil, err
	}
	return func(yield func(T, error) bool) {
		defer stop()
		for {
			answer, err := next()
			if err != nil {
				if ctx.Err() == nil && !errors.Is(err, io.EOF) {
					yield(*new(T), err)
				}
				return
			}
			for values := range (&Result{answer: answer}).Rows() {
				named := make(map[string]any, len(values))
				for i, value := range values {
					named[answer.Columns[i].Name] = value
				}
				if named[report.OpColumn] != report.OpBounds && !yield(convert(named), nil) {
					return
				}
			}
		}
	}, nil
}
