package core

import (
	"iter"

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

// openAlerts restores each alert's keys. The tables must be loaded.
func (c *Core) openAlerts() (err error) {
	c.alerts, err = alert.Open(alert.Env{
		Store: c.store, GroupPrefix: shapePrefix, KeyPrefix: alertKeyPrefix, TallyPrefix: tallyPrefix,
		Emit: c.publish, Passive: !c.watchful(),
		Warn: func(name, problem string) {
			c.env.Log.Warn("an alert leaves keys unwatched", "alert", name, "cause", problem)
		},
		Table: func(name string, needs []bool) iter.Seq[*row.Batch] {
			return findSource(c.sources, name).table.Rows(needs)
		},
	}, c.env.Catalog.Alerts, c.moment())
	if err != nil {
		return err
	}
	for _, s := range c.sources {
		s.alerts = c.alerts.Stream(s.def.Name)
		c.alerts.WatchTable(s.def.Name, c.moment())
	}
	return nil
}

func (c *Core) saveAlerts() {
	c.alerts.Save(c.moment())
	c.saveLooks()
}

func (c *Core) publish(a *alert.Alert, change alert.Change) {
	gateway := c.env.Config.Gateway
	c.enqueue(deltastore.Outgoing{
		Topic:   alert.FillTopic(a.Definition().Topic, change.Key, gateway),
		Payload: a.Payload(change, gateway, c.store.ID(), c.store.NextSeq()),
		Retain:  a.Definition().Retained,
	}, change.Seen)
}

// enqueue puts a message in the outbox. It leaves once it is committed with the rows that caused it.
func (c *Core) enqueue(m deltastore.Outgoing, wall int64) {
	if c.env.Published != nil {
		c.store.Enqueue(replayOutput, m)
		c.env.Published(m, wall)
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
	c.alerts.Tick(c.moment())
	c.planLookouts()
	c.wakeAt(c.alerts.Deadline(c.moment(), c.listening()))
}

// markAlertColumns marks the columns of a stream that its alerts read.
func (c *Core) markAlertColumns(s *source, needs []bool) { s.alerts.MarkColumns(needs) }

// alertOnRows takes a stream's new rows, with those columns loaded.
func (c *Core) alertOnRows(s *source, rows *row.Batch, arrivals []alert.Arrival) {
	s.alerts.Observe(rows, arrivals)
}

// alertsNeedRows reports whether a block must be decoded. If not, alertOnSummary follows.
func (c *Core) alertsNeedRows(s *source, summary *row.Summary) bool {
	return s.alerts.NeedsRows(summary, c.moment())
}

func (c *Core) alertOnSummary(s *source, summary *row.Summary, arrival alert.Arrival) {
	s.alerts.ObserveSummary(summary, arrival)
}

// alertOnTableChange takes a table's changes, after every stream row that came before them.
func (c *Core) alertOnTableChange(s *source, changes *row.Batch) {
	if c.alerts != nil { // Files are loaded before the alerts are opened.
		c.alerts.ChangeTable(s.def.Name, changes, c.moment())
	}
}

func (c *Core) alertStatus() map[string]report.AlertStatus {
	status := map[string]report.AlertStatus{}
	for name, a := range c.alerts.Status {
		status[name] = report.AlertStatus{Firing: a.Firing, Holding: a.Holding, Keys: a.Keys, LastError: a.Problem}
	}
	return status
}
