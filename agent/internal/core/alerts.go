package core

import (
	"iter"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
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
		Stepped: c.clock.steppedAway,
	}, c.env.Catalog.Alerts, c.moment())
	if err != nil {
		return err
	}
	for _, s := range c.sources {
		s.alerts = c.alerts.Stream(s.def.Name)
		c.alerts.WatchTable(s.def.Name, c.moment())
	}
	c.openReminders()
	return nil
}

func (c *Core) saveAlerts() {
	c.alerts.Save(c.moment())
	c.saveLooks()
}

func (c *Core) publish(a *alert.Alert, change alert.Change) {
	gateway := c.env.Config.Gateway
	message := a.Payload(change, gateway, c.store.ID(), c.store.NextSeq())
	c.noteAlertChange(a.Definition().Name, message)
	c.enqueue(a.Definition().Via, deltastore.Outgoing{
		Topic:   alert.FillTopic(a.Definition().Topic, change.Key, gateway),
		Payload: message,
		Retain:  a.Definition().Retained,
	}, change.Seen)
	if a.Definition().Remind > 0 {
		c.remindOf(a.Definition(), change, message)
	}
	if a.Definition().Sync && change.Firing {
		c.uploadNow(c.sourcesOf(a.Definition()))
	}
}

// sourcesOf returns the streams and tables whose rows an alert judges.
func (c *Core) sourcesOf(def *catalog.Alert) (sources []*source) {
	name := def.Relation
	if def.Stream != nil {
		name = def.Stream.Name
	}
	if s := findSource(c.sources, name); s != nil {
		return []*source{s}
	}
	for _, input := range c.findView(name).inputs {
		sources = append(sources, input.source)
	}
	return sources
}

func (c *Core) tickAlerts() {
	c.alerts.Tick(c.moment())
	c.planLookouts()
	if len(c.builtins.changes) > 0 {
		c.recordAlertChanges()
		c.planLookouts()
	}
	c.tickReminders()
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
