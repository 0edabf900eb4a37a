// Package sparkplug reads Eclipse Sparkplug B 3.0 as a host that only listens. It
// remembers each node's births, and turns messages into rows that need no birth to be
// read. Data that it cannot read yet is kept, and then resolved or reported as lost.
//
// It does no I/O and reads no clock. All that it knows is in the Store after Save, so
// a caller that commits the store with the rows neither loses nor repeats any. Rows are
// given on arrival, not in the order of seq. It publishes no STATE.
package sparkplug

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// docs/sparkplug.md states each of these.
const (
	maxNodes       = 1000
	maxDevices     = 1000
	maxMetrics     = 20_000
	maxIDBytes     = 128
	maxNameBytes   = 512
	maxDepth       = 16
	maxRowsBytes   = 8 << 20
	maxBirthBytes  = 16 << 20
	maxKeptPerNode = 1 << 20
	maxKeptBytes   = 4 << 20

	keepFor = time.Hour
	// keepSlack lets a minute's data expire in one wake-up.
	keepSlack      = time.Minute
	reorderTimeout = 5 * time.Second
	// A node that has been silent for staleAfter gives way to a new one, if there is no room for both.
	staleAfter = 24 * time.Hour

	never = time.Duration(math.MaxInt64)
)

// Time is microseconds since 1970, and a monotonic clock.
type Time struct {
	Wall int64
	Mono time.Duration
}

// Store holds a host's state, under keys that start with "sparkplug/". Set copies its value.
type Store interface {
	Get(key string) []byte
	Set(key string, value []byte)
	Delete(key string)
	Each(prefix string) iter.Seq2[string, []byte]
}

// Interest says what a host's owner wants of a node.
type Interest struct {
	// Any is set if some of its messages are read, and Whole if all are received, so that a gap in seq means a loss.
	Any, Whole bool
	// Rebirth allows rebirth requests.
	Rebirth bool
}

// Listener is a host's owner. It must not call the host back.
type Listener interface {
	Interest(Node) Interest
	// Resolved gives the rows of a message that had waited for a birth. They are valid during the call.
	Resolved(topic string, rows []byte)
	// Lost tells of rows that will never be given.
	Lost(topic string, rows int, why string)
	// Missed tells of messages that seq shows to have been sent, and that did not come.
	Missed(n Node, messages int)
	// Publish sends a rebirth request, or returns false if there is no connection.
	Publish(topic string, payload []byte) bool
}

// Message is a message on a Sparkplug topic.
type Message struct {
	Topic   string
	Payload []byte
	// Skipped means that the payload was too large to be received.
	Skipped bool
	// Wanted asks for its rows. Other messages only keep births and seq up to date.
	Wanted bool
}

// Host follows edge nodes. It is not safe for concurrent use.
type Host struct {
	store    Store
	listener Listener
	nodes    map[Node]*node
	dirty    []*node

	birthBytes, keptBytes int
	lastKept              uint64
	// due is a time before which Tick has nothing to do, and nextRequest one before which no node is asked.
	due, nextRequest time.Duration

	parsed  payload
	current translator
}

type node struct {
	Node
	Interest
	// births has the node's own under "", and those of its devices.
	births map[string]*birth
	// session is the bdSeq of its birth, plus one, or 0.
	session  uint64
	sequence sequence
	early    []early
	heard    time.Duration

	kept      []kept
	keptBytes int
	requests  requests
	dirty     bool
}

func (n *node) compare(other *node) int {
	return cmp.Or(cmp.Compare(n.Group, other.Group), cmp.Compare(n.ID, other.ID))
}

// Receive takes a message and returns its rows, which are valid until the next call, or nil if
// it gives none now. A birth first resolves the data that waited for it. An error rejects the message.
func (h *Host) Receive(m Message, now Time) ([]byte, error) {
	a, err := parseTopic(m.Topic)
	if len(m.Payload) == 0 && !m.Skipped {
		return nil, nil
	}
	if err != nil || a.kind == "" {
		return nil, err
	}
	n, err := h.find(a.Node, now.Mono)
	if err != nil {
		return nil, err
	}
	h.touch(n)
	h.current.trim()
	h.current.count = 0
	defer h.parsed.release()
	if err = h.parsed.parse(m.Payload); err == nil && m.Skipped {
		err = errors.New("the message is too large")
	}
	switch {
	case a.kind == nodeBirth || a.kind == deviceBirth:
		err = h.receiveBirth(n, a, err, now)
	case err != nil:
	case a.kind == nodeDeath:
		h.receiveDeath(n)
	case a.kind == deviceDeath:
		h.follow(n, "", now.Mono)
		h.forgetBirth(n, a.device)
	default:
		err = h.receiveData(n, a, m, now)
	}
	if err != nil || !m.Wanted || h.current.count == 0 {
		return nil, err
	}
	return h.current.rows, nil
}

// receiveBirth ends the older birth even if the new one cannot be read, since aliases may have changed.
func (h *Host) receiveBirth(n *node, a address, unreadable error, now Time) error {
	if unreadable != nil {
		h.parsed.hasSeq = false
	}
	device := strings.Clone(a.device)
	if a.kind == nodeBirth {
		h.endSession(n, n.sequence.restart(&h.parsed, n.early, now.Mono))
		n.session = h.parsed.session(nil)
	} else {
		h.follow(n, device, now.Mono)
		h.forgetBirth(n, device)
	}
	if unreadable != nil {
		return unreadable
	}
	b, stored, err := newBirth(&h.parsed)
	if err == nil {
		err = h.admit(n, device, b)
	}
	if err == nil {
		err = h.current.translate(&h.parsed, b)
	}
	if err != nil {
		return err
	}
	n.births[device], h.birthBytes = b, h.birthBytes+b.cost
	h.store.Set(birthKey(n.Node, device), stored)
	h.resolve(n, device)
	n.requests.lacksBirth = n.requests.lacksBirth && len(n.kept) > 0
	return nil
}

// receiveDeath ignores the will of another connection, which a broker may send after the next birth.
func (h *Host) receiveDeath(n *node) {
	if session := h.parsed.session(n.births[""]); session == n.session || session == 0 || n.session == 0 {
		h.endSession(n, nil)
		h.miss(n, len(n.sequence.gaps))
		n.sequence, n.requests.lacksData = sequence{}, false
	}
}

// endSession forgets a node's births, except those of some devices.
func (h *Host) endSession(n *node, except []string) {
	for device := range n.births {
		if !slices.Contains(except, device) {
			h.forgetBirth(n, device)
		}
	}
	n.session, n.early, n.requests.lacksBirth, n.requests.lacksData = 0, nil, false, false
}

func (h *Host) receiveData(n *node, a address, m Message, now Time) error {
	if h.follow(n, "", now.Mono); !m.Wanted {
		return nil
	}
	b := n.births[a.device]
	if err := h.current.translate(&h.parsed, b); err != nil {
		return err
	}
	if h.current.restCount > 0 {
		h.keep(n, m.Topic, now)
	}
	if b == nil || h.current.restCount > 0 {
		n.requests.lacksBirth = true
		h.planRequest(n)
	}
	return nil
}

// follow notes the seq of the message just parsed. born names the device whose birth it is.
func (h *Host) follow(n *node, born string, now time.Duration) {
	if !h.parsed.hasSeq {
		return
	}
	if n.births[""] == nil {
		n.early = append(slices.Delete(n.early, 0, max(0, len(n.early)+1-maxEarly)), early{h.parsed.seq, now, born})
	}
	if !n.Whole {
		return
	}
	if h.miss(n, n.sequence.see(h.parsed.seq, now)); len(n.sequence.gaps) > 0 {
		h.due = min(h.due, n.sequence.gaps[0].due)
	}
}

func (h *Host) miss(n *node, messages int) {
	if messages > 0 {
		h.listener.Missed(n.Node, messages)
		n.requests.lacksData = true
		h.touch(n)
		h.planRequest(n)
	}
}

// find returns a node that has just been heard, and makes room for it if it is new.
func (h *Host) find(name Node, now time.Duration) (*node, error) {
	n := h.nodes[name]
	if n == nil {
		if len(h.nodes) >= maxNodes && !h.evict(now) {
			return nil, fmt.Errorf("there are more than %d Sparkplug nodes", maxNodes)
		}
		n = h.addNode(name)
	}
	n.heard = now
	return n, nil
}

func (h *Host) addNode(name Node) *node {
	name = Node{strings.Clone(name.Group), strings.Clone(name.ID)}
	h.nodes[name] = &node{Node: name, Interest: h.listener.Interest(name), births: map[string]*birth{}}
	return h.nodes[name]
}

// evict forgets the node that has been silent longest, of those that have no birth or are stale.
func (h *Host) evict(now time.Duration) bool {
	var oldest *node
	for _, n := range h.nodes {
		if (len(n.births) == 0 || now-n.heard >= staleAfter) && (oldest == nil || cmp.Or(cmp.Compare(n.heard, oldest.heard), n.compare(oldest)) < 0) {
			oldest = n
		}
	}
	if oldest != nil {
		h.remove(oldest, fmt.Sprintf("there are more than %d nodes", maxNodes))
	}
	return oldest != nil
}

func (h *Host) remove(n *node, why string) {
	for len(n.kept) > 0 {
		h.loseOldest(n, why)
	}
	h.endSession(n, nil)
	delete(h.nodes, n.Node)
	h.dirty = slices.DeleteFunc(h.dirty, func(other *node) bool { return other == n })
	h.store.Delete(nodePrefix + n.String())
}
