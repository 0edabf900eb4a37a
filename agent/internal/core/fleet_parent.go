package core

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/fleet"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// maxChildren bounds the stores that a parent remembers.
const maxChildren = 10_000

// downlink is the gateway as a parent.
type downlink struct {
	// prefix starts the topics of children, and is empty if the gateway takes none.
	prefix   string
	children map[string]*fleet.Child
	// changed says that the requests may no longer be those last published.
	changed   bool
	published []byte
	// prunedBefore is, by table of states, the first day that the retention has left.
	prunedBefore map[*source]int64
}

func (c *Core) openDownlink() {
	d := &c.tree.down
	if len(c.mergedViews()) == 0 && !c.tree.up.sent.Relay && c.store.Get(parentKey) == nil {
		return
	}
	// A gateway that was a parent goes on publishing its empty list, for children that have been away.
	c.store.Set(parentKey, []byte{fleet.Format})
	d.prefix, d.children, d.prunedBefore = fleet.ChildrenPrefix(c.env.Config.Gateway), map[string]*fleet.Child{}, map[*source]int64{}
	for key := range c.store.Each(childPrefix) {
		child := &fleet.Child{Views: map[string]*fleet.Progress{}}
		c.loadJSON(key, child)
		d.children[strings.TrimPrefix(key, childPrefix)] = child
	}
}

// mergedViews returns the views that take the states of children, one for each definition.
func (c *Core) mergedViews() (merged []*catalog.View) {
	for _, def := range c.env.Catalog.Views {
		if f := def.Fleet; f != nil && f.Children != nil && !slices.ContainsFunc(merged, func(other *catalog.View) bool { return other.Fleet.ID == f.ID }) {
			merged = append(merged, def)
		}
	}
	return merged
}

// republishRequests follows each new connection, since the broker may have forgotten them.
func (c *Core) republishRequests() { c.tree.down.changed, c.tree.down.published = true, nil }

func (c *Core) planDownlink() {
	d := &c.tree.down
	if d.changed && c.intake.subscribed {
		d.changed = false
		if payload := marshal(c.requests()); !bytes.Equal(payload, d.published) {
			d.published = payload
			c.notify(fleet.RequestsTopic(c.env.Config.Gateway), payload, true)
		}
	}
	for _, v := range c.views {
		if f := v.def.Fleet; f != nil && f.Children != nil && f.TimeKey >= 0 {
			c.pruneStates(f)
		}
	}
}

func (c *Core) requests() fleet.Requests {
	own, path := c.store.ID(), c.tree.up.requests.Path
	if loop := slices.Index(path, own); loop >= 0 {
		path = path[loop+1:]
	}
	requests := fleet.Requests{Format: fleet.Format, Store: own, Path: append(slices.Clone(path), own), Views: []fleet.Request{}}
	for _, def := range c.mergedViews() {
		request := fleet.Request{ID: def.Fleet.ID, SQL: def.Fleet.Request, Resend: map[string]int64{}}
		for store, child := range c.tree.down.children {
			if p := child.Views[request.ID]; p != nil && p.Resend != 0 {
				request.Resend[store] = p.Resend
			}
		}
		requests.Views = append(requests.Views, request)
	}
	return requests
}

// pruneStates deletes the states of days that every reader's retention has dropped.
func (c *Core) pruneStates(f *catalog.Fleet) {
	s, firstDay := findSource(c.sources, f.Children.Name), int64(math.MaxInt64)
	for _, v := range s.views {
		if !v.transient {
			firstDay = min(firstDay, v.expiredBefore)
		}
	}
	if firstDay <= c.tree.down.prunedBefore[s] {
		return
	}
	c.tree.down.prunedBefore[s] = firstDay
	c.changeTable(s, fleet.Remove(s.table, func(stored []row.Value) bool {
		t := stored[catalog.FirstStateColumn+f.TimeKey]
		return t.Type == row.Date && t.I < firstDay || t.Type == row.Timestamp && t.I < firstDay*row.Day
	}))
}

func (c *Core) receiveFromChild(level string, payload []byte) error {
	name, err := url.PathUnescape(level)
	if err != nil {
		name = level
	}
	if err := fleet.CheckName(name); err != nil {
		return err
	}
	if listed := c.env.Config.Fleet.Children; len(listed) > 0 && !slices.Contains(listed, name) {
		return fmt.Errorf("%q is not in fleet.children", name)
	}
	if fleet.IsReport(payload) {
		r, err := fleet.ParseReport(payload)
		if err != nil {
			return err
		}
		return c.hearFrom(name, r.Store, func(child *fleet.Child) error { c.takeReport(child, &r); return nil })
	}
	states, err := fleet.ParseStates(payload)
	if err != nil {
		return err
	}
	return c.hearFrom(name, states.Store, func(child *fleet.Child) error { return c.takeStates(child, states) })
}

// hearFrom has take change a child's record, which is committed with the states.
func (c *Core) hearFrom(name, store string, take func(*fleet.Child) error) error {
	d := &c.tree.down
	child := d.children[store]
	switch {
	case store == c.store.ID():
		return fmt.Errorf("it comes from this gateway's own store, or a copy of it")
	case child == nil && len(d.children) >= maxChildren:
		return fmt.Errorf("a parent takes at most %d children", maxChildren)
	case child == nil:
		child = &fleet.Child{Name: name, Views: map[string]*fleet.Progress{}}
		c.succeed(child)
		d.children[store] = child
	}
	child.Name, child.Heard = name, c.now.Wall
	err := take(child)
	c.store.Set(childPrefix+store, marshal(child))
	return err
}

// succeed lets a new store take over a name. The old store's history stays, but not what it said of the present.
func (c *Core) succeed(heir *fleet.Child) {
	for store, old := range c.tree.down.children {
		if old.Name != heir.Name || old.Replaced {
			continue
		}
		old.Replaced = true
		c.store.Set(childPrefix+store, marshal(old))
		for _, def := range c.mergedViews() {
			if def.Fleet.Present {
				c.removeStates(def.Fleet, store, math.MaxInt64)
			}
		}
	}
}

func (c *Core) removeStates(f *catalog.Fleet, store string, before int64) {
	s := findSource(c.sources, f.Children.Name)
	c.changeTable(s, fleet.Remove(s.table, func(stored []row.Value) bool {
		return stored[catalog.OriginColumn].S == store && stored[catalog.VersionColumn].I < before
	}))
}

func (c *Core) takeReport(child *fleet.Child, r *fleet.Report) {
	if r.Version <= child.Reported {
		return
	}
	child.Reported = r.Version
	known := child.Views
	child.Views = map[string]*fleet.Progress{}
	for _, def := range c.mergedViews() {
		id := def.Fleet.ID
		child.Views[id] = known[id]
		p := child.Of(id)
		if said, ok := r.Views[id]; ok {
			asked := p.Resend
			p.Expect(said.Sent, r.Version)
			if said.Error != "" {
				p.Error = shorten(said.Error)
			}
			c.tree.down.changed = c.tree.down.changed || p.Resend != asked
		}
	}
}

func (c *Core) takeStates(child *fleet.Child, states *fleet.States) error {
	merged := c.mergedViews()
	i := slices.IndexFunc(merged, func(def *catalog.View) bool { return def.Fleet.ID == states.View })
	if i < 0 || child.Replaced && merged[i].Fleet.Present {
		return nil // They were on their way when the definition changed, or the gateway was reflashed.
	}
	f, p := merged[i].Fleet, child.Of(states.View)
	asked := p.Resend
	p.Note(states)
	c.tree.down.changed = c.tree.down.changed || p.Resend != asked
	s := findSource(c.sources, f.Children.Name)
	changes, err := fleet.Replace(s.table, f, states, p.Floor)
	if err == nil {
		err = c.checkRoom(s, changes)
	}
	if err != nil {
		p.Error = shorten(err.Error())
		return err
	}
	c.changeTable(s, changes)
	if states.Last && f.Shrinks {
		c.removeStates(f, states.Store, states.Since)
	}
	return nil
}
