package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/agent/internal/fleet"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/sync/spool"
)

// statesMessageBytes is where a message of states is closed.
const statesMessageBytes = 32 << 10

// uplink is the gateway as a child.
type uplink struct {
	// output leads to the parent, and is nil if there is none.
	output *Output
	// requests is what the parent last asked for, and received the payload that said so.
	requests fleet.Requests
	received []byte
	// views and refused part the requests, by id.
	views    map[string]*catalog.View
	refused  map[string]string
	reportAt time.Duration
	sent     sentStates
}

// sentStates is stored, and committed with the messages that it counts.
type sentStates struct {
	// Parent, Via, Relay and Name are the settings that the agent last ran with.
	Parent  string               `json:"parent"`
	Via     string               `json:"via"`
	Relay   bool                 `json:"relay"`
	Name    string               `json:"name"`
	Version int64                `json:"version"`
	Views   map[string]*sentView `json:"views"`
}

type sentView struct {
	Number int64 `json:"number"`
	// Whole says that the next messages must carry every group, and Resent which of the parent's requests for that was last met.
	Whole  bool  `json:"whole,omitempty"`
	Resent int64 `json:"resent,omitempty"`
	// Spared says that the parent has states from before the view came to lack rows.
	Spared bool `json:"spared,omitempty"`
}

func (c *Core) openUplink() {
	u, settings := &c.tree.up, &c.env.Config.Fleet
	c.loadJSON(uplinkKey, &u.sent)
	// A command that only visits the store may lack the settings, and must not drop the parent's views for that.
	if c.watchful() {
		if u.sent.Parent != settings.Parent {
			u.sent = sentStates{Version: u.sent.Version}
			c.store.Delete(requestsKey)
			c.store.Set(uplinkKey, marshal(u.sent))
		}
		u.sent.Parent, u.sent.Via, u.sent.Relay, u.sent.Name = settings.Parent, settings.Via, settings.Relay, alert.TopicLevel(c.env.Config.Gateway)
	}
	if u.sent.Parent == "" {
		return
	}
	u.output, u.reportAt, u.received = c.Output(u.sent.Via), c.now.Mono, bytes.Clone(c.store.Get(requestsKey))
	u.requests, _ = fleet.ParseRequests(u.received) // It was read before it was stored.
	c.env.Catalog = c.bindRequests()
	for _, def := range c.tree.declared.Views {
		if def.Fleet != nil && def.Sync && c.watchful() && c.env.Config.Upstream.URL != "" {
			c.log.Warn("a child syncs a fleet view: if its parent syncs the same view to the same place, rows count twice there", "view", def.Name)
		}
	}
}

// bindRequests returns the catalog with the views that the parent asks for. One that is asked for as before stays the same.
func (c *Core) bindRequests() *catalog.Catalog {
	u, schema := &c.tree.up, *c.tree.declared
	schema.Views, schema.Tables = slices.Clip(schema.Views), slices.Clip(schema.Tables)
	before, sent := u.views, u.sent.Views
	u.views, u.refused, u.sent.Views = map[string]*catalog.View{}, map[string]string{}, map[string]*sentView{}
	for _, request := range u.requests.Views {
		if u.views[request.ID] != nil {
			continue
		}
		def, err := c.bindRequest(&schema, request, before[request.ID])
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n") // The rest quotes the statement.
			u.refused[request.ID] = shorten(cause)
			c.warn("a view that the parent asks for is refused", request.ID, func() []any { return []any{"cause", u.refused[request.ID]} })
			continue
		}
		// When the core opens there is no before, and the view goes on from its checkpoint.
		if u.sent.Views[request.ID] = sent[request.ID]; sent[request.ID] == nil || before != nil && def != before[request.ID] {
			u.sent.Views[request.ID] = &sentView{Whole: true}
		}
		if t := def.Fleet.Children; t != nil && !slices.ContainsFunc(schema.Tables, func(other *catalog.Table) bool { return other.Name == t.Name }) {
			schema.Tables = append(schema.Tables, t)
		}
		u.views[request.ID], schema.Views = def, append(schema.Views, def)
	}
	c.store.Set(uplinkKey, marshal(u.sent))
	return &schema
}

// bindRequest keeps def, the view of that id so far, if its text is the same.
func (c *Core) bindRequest(schema *catalog.Catalog, request fleet.Request, def *catalog.View) (_ *catalog.View, err error) {
	if slices.Contains(c.tree.up.requests.Path, c.store.ID()) {
		return nil, errors.New("the gateway is among its own ancestors: check fleet.parent")
	}
	if def == nil || def.SQL != request.SQL {
		def, err = sql.BindRequest(c.tree.declared, request.SQL, c.tree.up.sent.Relay)
	}
	switch {
	case err != nil:
		return nil, err
	case def.Fleet.ID != request.ID:
		return nil, fmt.Errorf("%s would have other partial states here than on the parent: give its columns the same types on both", def.Name)
	case slices.ContainsFunc(schema.Views, func(other *catalog.View) bool { return keyOf("", other.Name) == keyOf("", def.Name) }):
		return nil, fmt.Errorf("%s is asked for twice", def.Name)
	}
	return def, nil
}

// Filters returns what to subscribe to on the output's broker.
func (o *Output) Filters() []string {
	if o != o.core.tree.up.output {
		return nil
	}
	return []string{fleet.RequestsTopic(o.core.tree.up.sent.Parent)}
}

// Receive takes a message from the output's broker, or the reason why none will come.
func (o *Output) Receive(m *mqtt.Message, refusal error) {
	if c := o.core; refusal != nil {
		c.tree.problem = refusal.Error()
		c.warn("the parent's views cannot be read", o.key, func() []any { return []any{"output", o.key, "cause", refusal} })
	} else if slices.Contains(o.Filters(), m.Topic) {
		c.noteRefusal(m, func() error { return c.receiveRequests(m.Payload) })
	}
}

func (c *Core) receiveRequests(payload []byte) error {
	u := &c.tree.up
	if bytes.Equal(payload, u.received) {
		return nil
	}
	requests, err := fleet.ParseRequests(payload)
	if err != nil {
		return err
	}
	newParent, refused := requests.Store != u.requests.Store, u.refused
	u.requests, u.received = requests, bytes.Clone(payload)
	c.store.Set(requestsKey, u.received)
	c.commitSoon()
	if err := c.changeViews(c.bindRequests()); err != nil {
		return err
	}
	for _, request := range requests.Views {
		if sent, resend := u.sent.Views[request.ID], request.Resend[c.store.ID()]; sent != nil && (newParent || resend != 0 && resend != sent.Resent) {
			sent.Whole, sent.Resent, sent.Spared = true, resend, sent.Spared && !newParent
		}
	}
	if len(u.refused) > 0 && (newParent || !maps.Equal(refused, u.refused)) {
		u.reportAt = c.now.Mono
	}
	c.store.Set(uplinkKey, marshal(u.sent))
	c.tree.down.changed = true
	return nil
}

// keptForParent reports whether a view is one that the parent has asked for.
func (v *view) keptForParent() bool { return v.def.Fleet != nil && v.def.Fleet.Asked }

// sendsStates reports whether the parent still wants a view.
func (c *Core) sendsStates(v *view) bool {
	return v.keptForParent() && c.tree.up.views[v.def.Fleet.ID] == v.def
}

// waitsForParent holds a view back while its link is down and has a backlog, so that an
// outage of any length costs one message for each group, and not one for each refresh.
func (c *Core) waitsForParent(v *view) bool {
	return c.sendsStates(v) && c.tree.up.output.backedUp()
}

func (o *Output) backedUp() bool { return o.Pending() > 0 && o.trouble() != "" }

func (c *Core) planUplink() {
	u := &c.tree.up
	if u.output.backedUp() {
		return
	}
	for _, v := range c.loners {
		if c.sendsStates(v) && u.sent.Views[v.def.Fleet.ID].Whole && !v.planned && !v.locked && c.Allows(v.work()) && c.mayRetry(&v.failure) {
			c.maintainAs(false, v, c.refreshAndSend)
		}
	}
	if every, allowed := c.rule().UploadEvery(c.env.Config.Fleet.ReportInterval); allowed && c.reached(u.reportAt) {
		u.reportAt = c.now.Mono + every
		c.wakeAt(u.reportAt)
		c.sendReport()
	}
}

// refreshAndSend sends even if the refresh finds nothing to do.
func (c *Core) refreshAndSend(j *job, v *view) error {
	if v.behindAnnounced() {
		v.tracked, v.changed = false, true
		err := c.catchUpInSilence(j, v)
		if c.adopt(v, v.contents); err != nil {
			return err
		}
	}
	err := c.refresh(j, v)
	if err == nil {
		c.sendStates(v)
	}
	return err
}

func (c *Core) sendReport() {
	u := &c.tree.up
	report := fleet.Report{Format: fleet.Format, Store: c.store.ID(), Version: c.nextVersion(), Views: map[string]fleet.ViewReport{}}
	for id, sent := range u.sent.Views {
		report.Views[id] = fleet.ViewReport{Sent: sent.Number}
	}
	for id, cause := range u.refused {
		report.Views[id] = fleet.ViewReport{Error: cause}
	}
	c.sendToParent(marshal(report))
}

// nextVersion follows the wall clock where it can, so that a store restored from a backup still overtakes what it sent later.
func (c *Core) nextVersion() int64 {
	sent := &c.tree.up.sent
	sent.Version = max(sent.Version+1, c.now.Wall/1000)
	return sent.Version
}

func (c *Core) sendToParent(payload []byte) {
	sent := &c.tree.up.sent
	c.enqueueChange([]string{sent.Via}, deltastore.Outgoing{Topic: fleet.ChildrenPrefix(sent.Parent) + sent.Name, Payload: payload}, c.now.Wall)
	c.store.Set(uplinkKey, marshal(c.tree.up.sent))
}

// sendStates sends the groups that have changed, or all of them if the parent needs that.
func (c *Core) sendStates(v *view) {
	gone, come := v.announcer.changes.TakeGroups()
	if !c.sendsStates(v) {
		return // The parent has withdrawn it in the middle of a refresh.
	}
	f := v.def.Fleet
	out := statesWriter{core: c, view: v, fleet: f, sent: c.tree.up.sent.Views[f.ID]}
	// A group that has gone is not among the view's rows, and the parent sweeps only views that shrink.
	for _, values := range gone {
		out.add(&out.message.Gone, values[:f.Keys])
	}
	if out.sent.Whole {
		for rows := range v.state.Rows() {
			for i := range rows.Len() {
				out.add(&out.message.Rows, rows.Row(i, nil)[:f.Width])
			}
		}
	} else {
		for _, values := range come {
			out.add(&out.message.Rows, values[:f.Width])
		}
	}
	if out.sent.Whole || out.bytes > 0 {
		out.flush(true)
	}
}

// spareParent follows the finding that a view lacks rows. What the parent has of it stays as history, as upstream's does.
func (c *Core) spareParent(v *view) {
	if !c.sendsStates(v) || v.def.Fleet.Shrinks {
		return
	}
	if sent := c.tree.up.sent.Views[v.def.Fleet.ID]; sent.Number > 0 {
		sent.Spared = true
		c.store.Set(uplinkKey, marshal(c.tree.up.sent))
	}
}

// mayLackRows reports whether a group could have had rows that the view has not seen.
func (c *Core) mayLackRows(v *view, key []row.Value) bool {
	l := c.storage.lacks[v]
	if l == nil {
		return false
	}
	column := slices.IndexFunc(key, func(k row.Value) bool { return k.Type == row.Timestamp || k.Type == row.Date })
	return column < 0 || spool.DayOf(key[column]) == spool.NullDay || spool.DayOf(key[column])*row.Day < l.before
}

// statesWriter cuts groups into messages.
type statesWriter struct {
	core    *Core
	view    *view
	fleet   *catalog.Fleet
	sent    *sentView
	message fleet.States
	bytes   int
}

func (w *statesWriter) add(to *[][]row.Value, values []row.Value) {
	if w.sent.Spared && w.core.mayLackRows(w.view, values[:w.fleet.Keys]) {
		return
	}
	if w.bytes >= statesMessageBytes || len(*to) == fleet.MaxRows {
		w.flush(false)
	}
	*to, w.bytes = append(*to, values), w.bytes+len(row.AppendValues(nil, values))
}

func (w *statesWriter) flush(last bool) {
	m := &w.message
	w.sent.Number++
	m.Store, m.View, m.Version, m.Number = w.core.store.ID(), w.fleet.ID, w.core.nextVersion(), w.sent.Number
	if w.sent.Whole && m.Since == 0 {
		m.Since = m.Version
	}
	if last {
		m.Last, w.sent.Whole = w.sent.Whole, false
	}
	w.core.sendToParent(m.Encode())
	m.Gone, m.Rows, w.bytes = nil, nil, 0
}
