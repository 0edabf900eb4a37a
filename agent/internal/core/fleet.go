package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/fleet"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/mqtt"
)

// Keys of the store's state.
const (
	requestsKey = "fleet/requests"
	uplinkKey   = "fleet/uplink"
	parentKey   = "fleet/parent"
	childPrefix = "fleet/child/"
)

// tree is the gateway's place among others: a child of one, the parent of some, both or neither.
type tree struct {
	// declared is the catalog of the SQL files. The core's own adds the views that the parent asks for.
	declared *catalog.Catalog
	up       uplink
	down     downlink
	problem  string
}

// openFleet runs before the sources are opened, so that the parent's views start from their checkpoints like any other.
func (c *Core) openFleet() error {
	c.tree.declared = c.env.Catalog
	if c.env.Role == Scratch {
		return nil
	}
	c.openUplink()
	c.openDownlink()
	return nil
}

// loadJSON leaves into as it is if nothing readable is stored. All that a fleet keeps is sent again when it is missed.
func (c *Core) loadJSON(key string, into any) {
	if stored := c.store.Get(key); stored != nil {
		if err := json.Unmarshal(stored, into); err != nil {
			c.log.Warn("a record of the fleet cannot be read", "key", key, "cause", err)
		}
	}
}

// marshal takes types that always encode.
func marshal(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}

func (c *Core) fleetFilters() (filters []string) {
	if c.tree.down.prefix != "" {
		filters = append(filters, c.tree.down.prefix+"+")
	}
	return append(filters, c.Output(localOutput).Filters()...)
}

// receiveFleet takes a message of another gateway, and reports whether it was one. No stream reads those.
func (c *Core) receiveFleet(m *mqtt.Message) bool {
	if !strings.HasPrefix(m.Topic, fleet.Prefix) {
		return false
	}
	if name, ok := strings.CutPrefix(m.Topic, c.tree.down.prefix); ok && c.tree.down.prefix != "" {
		c.noteRefusal(m, func() error { return c.receiveFromChild(name, m.Payload) })
	} else {
		c.Output(localOutput).Receive(m, nil)
	}
	return true
}

// noteRefusal takes a message, and reports it if that fails.
func (c *Core) noteRefusal(m *mqtt.Message, take func() error) {
	err := fmt.Errorf("it has %d bytes, more than mqtt.max_message_size", m.Oversize)
	if m.Oversize == 0 {
		err = take()
	}
	if err != nil {
		c.tree.problem = shorten(fmt.Sprintf("a message on %s is refused: %v", m.Topic, err))
		c.warn("a message of another gateway is refused", "fleet", func() []any { return []any{"topic", shorten(m.Topic), "cause", shorten(err.Error())} })
	}
}

func (c *Core) planFleet() {
	if c.tree.up.output != nil {
		c.planUplink()
	}
	if c.tree.down.prefix != "" {
		c.planDownlink()
	}
}

func (c *Core) fleetStatus() *report.Fleet {
	t := &c.tree
	if t.up.output == nil && t.down.prefix == "" {
		return nil
	}
	status := &report.Fleet{
		Parent: t.up.sent.Parent, Refused: maps.Clone(t.up.refused), Tables: map[string]string{}, Children: []report.Child{}, LastError: t.problem,
	}
	merged, heard := c.mergedViews(), map[string]bool{}
	for _, def := range merged {
		status.Tables[def.Name] = def.Fleet.Children.Name
	}
	for store, child := range t.down.children {
		status.Children, heard[child.Name] = append(status.Children, c.childStatus(store, child, merged)), true
	}
	for _, name := range c.env.Config.Fleet.Children {
		if !heard[name] {
			status.Children = append(status.Children, report.Child{Gateway: name, State: "missing"})
		}
	}
	order.Sort(status.Children, func(a, b report.Child) int {
		return cmp.Or(strings.Compare(a.Gateway, b.Gateway), strings.Compare(a.Store, b.Store))
	})
	return status
}

func (c *Core) childStatus(store string, child *fleet.Child, merged []*catalog.View) report.Child {
	status := report.Child{Gateway: child.Name, Store: store, State: "ok", LastHeard: timeIf(true, child.Heard), Lacks: map[string]string{}}
	if child.Replaced {
		status.State = "replaced"
		return status
	}
	for _, def := range merged {
		switch p := child.Views[def.Fleet.ID]; {
		case p != nil && p.Error != "":
			status.Lacks[def.Name] = p.Error
		case p == nil || p.Received == 0:
			status.Lacks[def.Name] = "no states have come yet"
		case p.Resend != 0:
			status.Lacks[def.Name] = "a message was lost, and the child has been asked to send everything again"
		}
	}
	if time.Duration(min(c.now.Wall-child.Heard, 1<<53))*time.Microsecond > c.env.Config.Fleet.StaleAfter {
		status.State = "stale"
	} else if len(status.Lacks) > 0 {
		status.State = "incomplete"
	}
	return status
}
