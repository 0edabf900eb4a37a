package core

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
)

// Status describes the agent as of its last commit.
func (c *Core) Status() *report.Status {
	settings := c.env.Config
	status := &report.Status{
		Gateway:  settings.Gateway,
		Running:  c.env.Role == Live,
		Power:    c.supplyStatus(),
		Broker:   report.Broker{URL: withoutSecrets(settings.MQTT.Broker), Subscribed: c.intake.subscribed, Unmatched: c.intake.unmatched},
		Streams:  map[string]report.StreamStatus{},
		Views:    map[string]report.ViewStatus{},
		Tables:   map[string]report.TableStatus{},
		Alerts:   c.alertStatus(),
		Upstream: c.upstreamStatus(),
		Store: report.Store{
			ID: c.store.ID(), Bytes: c.store.Bytes() + c.tables.Bytes(), Lost: c.lost(),
			LastError: cmp.Or(c.commits.failure.cause, c.storage.compaction.cause, c.storage.checkpoints.cause),
		},
		Rejects: slices.Clone(c.intake.rejects),
	}
	status.Constraints, status.Fleet, status.Cache = c.constraintStatus(), c.fleetStatus(), c.cacheStatus()
	_, spooled := c.spool.Pending()
	status.Store.Bytes += spooled
	if err := c.intake.brokerErr; err != nil {
		status.Broker.LastError = err.Error()
	}
	status.Broker.HeldBack, status.Broker.Overloaded = c.heldBack()
	status.Outputs = c.outputStatus()
	for _, s := range c.sources {
		if s.isTable() {
			status.Tables[s.def.Name] = report.TableStatus{
				Rows: int64(s.table.Len()), Messages: s.committed.messages, Rejected: s.committed.rejected, LastError: s.problem,
			}
		} else if !s.builtin() {
			status.Streams[s.def.Name] = s.committed.status(s.held.rows, c.sparkplug.waiting(s))
		}
	}
	for _, v := range c.views {
		status.Views[v.def.Name] = c.viewStatus(v)
	}
	status.Standing = c.standingStatus()
	c.addSpaceStatus(status)
	c.addMemoryStatus(status)
	return status
}

func (n *sourceCounts) status(heldRows, waitingRows int64) report.StreamStatus {
	return report.StreamStatus{
		Messages: n.messages, Rows: n.rows, Rejected: n.rejected, QoS0: n.qos0, Repeats: n.repeats,
		Blocks: n.blocks, BlocksDecoded: n.blocksDecoded, BlocksMissed: n.blocksMissed,
		MessagesMissed: n.messagesMissed, WaitingRows: waitingRows,
		HeldRows: heldRows, LostRows: n.lostRows, FalseSummaries: n.falseSummaries,
		BadValues: n.badValues, BadTimes: n.badTimes, LastMessage: timeIf(n.messages > 0, n.lastMessage),
	}
}

func (c *Core) viewStatus(v *view) report.ViewStatus {
	var committed int64
	for _, input := range v.inputs {
		committed += input.source.committed.rows
	}
	status := report.ViewStatus{
		PendingRows: max(0, committed-v.rowsAtCut) + v.heldRows(),
		LateRows:    v.state.LateRows(),
		Refreshes:   v.refreshes,
		StateBytes:  v.state.StateBytes(),
		LastRefresh: timeIf(v.rowsAtCut > 0, v.cutAt),
	}
	if status.PendingRows > 0 || c.now.Wall >= v.changesAt {
		status.WaitingFor = c.waitingFor(v) + c.watchers(v, "; or for ")
	}
	status.Pace = c.paceStatus(v)
	v.service.addTo(&status)
	status.FailedRows, status.LastError = v.state.Failures()
	status.LastError = cmp.Or(v.failure.cause, status.LastError)
	return status
}

func timeIf(known bool, micros int64) *time.Time {
	if !known {
		return nil
	}
	return new(time.UnixMicro(micros).UTC())
}

func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User == nil && parsed.RawQuery == "" {
		return address
	}
	// Servers also take a token in the query, or as a user with no password.
	if parsed.RawQuery != "" {
		parsed.RawQuery = "xxxxx"
	}
	if password, _ := parsed.User.Password(); parsed.User != nil && password == "" {
		parsed.User = url.User("xxxxx")
	}
	return parsed.Redacted()
}
