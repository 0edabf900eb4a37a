package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Outputs of the outbox.
const (
	localOutput = "local"
	// replayOutput takes a replay's publications, which need ids but must never reach a broker.
	replayOutput = "_replay"
)

// openAlerts restores each alert's keys, and forgets those of alerts that are gone or keyed otherwise.
func (c *Core) openAlerts() error {
	stale := maps.Collect(c.store.Each(shapePrefix))
	for _, def := range c.env.Catalog.Alerts {
		var a *alert.Alert
		a = alert.New(def, func(change alert.Change) { c.publish(a, change) })
		shapeKey, prefix := keyOf(shapePrefix, def.Name), alertKeysOf(def.Name)
		if string(stale[shapeKey]) != a.Shape() {
			c.deleteAll(prefix)
			c.store.Set(shapeKey, []byte(a.Shape()))
		}
		delete(stale, shapeKey)
		saved := func(yield func(string, []byte) bool) {
			for key, state := range c.store.Each(prefix) {
				if !yield(key[len(prefix):], state) {
					return
				}
			}
		}
		if err := a.Restore(saved, c.moment()); err != nil {
			return err
		}
		c.alerts = append(c.alerts, a)
		s := findSource(c.sources, def.Stream.Name)
		s.alerts = append(s.alerts, a)
	}
	for shapeKey := range stale {
		c.store.Delete(shapeKey)
		c.deleteAll(alertKeysOf(strings.TrimPrefix(shapeKey, shapePrefix)))
	}
	return nil
}

func alertKeysOf(name string) string { return keyOf(alertKeyPrefix, name) + "\x00" }

func (c *Core) deleteAll(prefix string) {
	for key := range maps.Collect(c.store.Each(prefix)) {
		c.store.Delete(key)
	}
}

func (c *Core) saveAlerts() {
	for _, a := range c.alerts {
		var prefix string
		a.Save(c.moment(), func(id string, state []byte) {
			if prefix == "" {
				prefix = alertKeysOf(a.Definition().Name)
			}
			c.store.Set(prefix+id, state)
		})
	}
}

// publish puts a change in the outbox. It leaves once it is committed with the row that caused it.
func (c *Core) publish(a *alert.Alert, change alert.Change) {
	gateway := c.env.Config.Gateway
	m := deltastore.Outgoing{
		Topic:   a.Topic(change, gateway),
		Payload: a.Payload(change, gateway, c.store.ID(), c.store.NextSeq()),
		Retain:  a.Definition().Retained,
	}
	if c.env.Published != nil {
		c.store.Enqueue(replayOutput, m)
		c.env.Published(m, change.Seen)
		return
	}
	c.store.Enqueue(localOutput, m)
	c.CommitWithin(0)
}

func (c *Core) forgetReplayed() {
	if c.env.Published != nil && c.store.OutboxLen(replayOutput) > 0 {
		c.store.Delivered(replayOutput, c.store.NextSeq()-1)
	}
}

// Outbox returns the committed publications that follow sequence number after, in order.
func (c *Core) Outbox(after uint64, limit int) []deltastore.Outgoing {
	if c.store.OutboxLen(localOutput) == 0 {
		return nil
	}
	waiting, err := c.store.Outbox(localOutput, after, limit)
	if err != nil {
		c.warn("the outbox cannot be read", localOutput, func() []any { return []any{"cause", err} })
	}
	return waiting
}

// Delivered says that the broker has every publication up to a sequence number.
func (c *Core) Delivered(through uint64) {
	c.store.Delivered(localOutput, through)
	c.commitSoon()
}

func (c *Core) tickAlerts() {
	for _, a := range c.alerts {
		a.Tick(c.moment())
		c.wakeAt(a.Deadline(c.moment(), c.intake.subscribed))
	}
}

// markAlertColumns marks the columns of a stream that its alerts read.
func (c *Core) markAlertColumns(s *source, needs []bool) {
	for _, a := range s.alerts {
		a.MarkColumns(needs)
	}
}

// alertOnRows takes a stream's new rows, with every column loaded.
func (c *Core) alertOnRows(s *source, rows *row.Batch, arrivals []alert.Arrival) {
	for _, a := range s.alerts {
		a.Observe(rows, arrivals)
	}
}

// alertsNeedRows reports whether a block must be decoded. If not, alertOnSummary follows.
func (c *Core) alertsNeedRows(s *source, summary *row.Summary) bool {
	return slices.ContainsFunc(s.alerts, func(a *alert.Alert) bool { return a.NeedsRows(summary, c.moment()) })
}

func (c *Core) alertOnSummary(s *source, summary *row.Summary, arrival alert.Arrival) {
	for _, a := range s.alerts {
		a.ObserveSummary(summary, arrival)
	}
}

// alertOnTableChange takes a table's changes, after every stream row that came before them.
func (c *Core) alertOnTableChange(*source, *row.Batch) {}

func (c *Core) alertStatus() map[string]report.AlertStatus {
	status := map[string]report.AlertStatus{}
	for _, a := range c.alerts {
		keys, holding, firing := a.Counts()
		status[a.Definition().Name] = report.AlertStatus{Firing: firing, Holding: holding, Keys: keys, LastError: a.Problem()}
	}
	return status
}
