package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/report"
)

// States of the store's room, as status and messages name them.
const (
	spaceOK         = "ok"
	spaceDiskFull   = "disk_full"
	spaceOverBudget = "over_budget"
	spaceBlocked    = "blocked"
	// spaceDropped is only a message's state.
	spaceDropped = "dropped"
)

// spaceMessage is published at crocoedge/GATEWAY/store.
type spaceMessage struct {
	Gateway  string        `json:"gateway"`
	State    string        `json:"state"`
	Bytes    int64         `json:"bytes"`
	MaxBytes int64         `json:"max_bytes"`
	Dropped  []droppedRows `json:"dropped,omitempty"`
	At       time.Time     `json:"at"`
}

type droppedRows struct {
	Stream   string     `json:"stream"`
	Rows     int64      `json:"rows"`
	From     *time.Time `json:"from"`
	To       *time.Time `json:"to"`
	Upstream bool       `json:"upstream"`
}

func (c *Core) spaceState() string {
	p := &c.storage.space
	switch {
	case c.blocked():
		return spaceBlocked
	case p.diskFull:
		return spaceDiskFull
	case p.stuck != nil && c.usedBytes() > c.ceiling():
		return spaceOverBudget
	}
	return spaceOK
}

// tellSpace announces a change of state.
func (c *Core) tellSpace() {
	p, state := &c.storage.space, c.spaceState()
	if state == p.told {
		return
	}
	p.told = state
	sizes := []any{"data", c.env.Config.Data, "bytes", c.usedBytes(), "reserve", p.reserve.Bytes(), "max_size", c.env.Config.Store.MaxSize}
	switch state {
	case spaceBlocked:
		c.log.Error("the store is full and store.when_full is block: intake and alerts have stopped until rows are uploaded or there is more room", sizes...)
	case spaceDiskFull:
		c.log.Error("the disk is full: the agent works on in its reserve, and makes room as store.when_full says", sizes...)
	case spaceOverBudget:
		c.log.Error("views, tables and waiting messages leave no room for rows: raise store.max_size, or give views a retention", sizes...)
	default:
		c.log.Info("the store has room again", sizes...)
	}
	c.publishSpace(state, nil)
}

func (c *Core) tellDropped(dropped map[*source][]goneRows) {
	var all []droppedRows
	for _, s := range c.allSources() {
		for _, g := range dropped[s] {
			all = append(all, droppedRows{
				Stream: s.def.Name, Rows: g.rows, Upstream: g.cause == goneForRoom,
				From: timeIf(g.first != timeBegins, g.first), To: timeIf(g.last != timeEnds, g.last),
			})
			c.log.Warn("the store is full", "what", g.describe(s))
		}
	}
	if len(all) > 0 {
		c.publishSpace(spaceDropped, all)
	}
}

func (c *Core) publishSpace(state string, dropped []droppedRows) {
	settings := c.env.Config
	body, err := json.Marshal(spaceMessage{
		Gateway: settings.Gateway, State: state, Dropped: dropped, At: time.UnixMicro(c.now.Wall).UTC(),
		Bytes: c.usedBytes() + c.storage.space.reserve.Bytes(), MaxBytes: settings.Store.MaxSize,
	})
	if err != nil {
		return // A time is past the year 9999. The log and the status still tell.
	}
	c.enqueue(nil, deltastore.Outgoing{
		Topic:   "crocoedge/" + alert.TopicLevel(settings.Gateway) + "/store",
		Payload: fmt.Appendf(nil, `%s%d",%s`, alert.PayloadPrefix(c.store.ID()), c.store.NextSeq(), body[1:]),
	}, c.now.Wall)
}

// addSpaceStatus says how much room there is, and from when each view is complete.
func (c *Core) addSpaceStatus(status *report.Status) {
	st, store := &c.storage, &status.Store
	store.MaxBytes, store.ReserveBytes, store.State = c.env.Config.Store.MaxSize, st.space.reserve.Bytes(), c.spaceState()
	store.Bytes += store.ReserveBytes
	store.LastError = cmp.Or(store.LastError, st.space.failure.cause, st.retention.cause, st.histories.cause)
	for v, lacks := range st.lacks {
		view := status.Views[v.def.Name]
		view.CompleteFrom, view.Incomplete = timeIf(lacks.before != timeEnds, lacks.before), c.incompleteness(v)
		status.Views[v.def.Name] = view
	}
}
