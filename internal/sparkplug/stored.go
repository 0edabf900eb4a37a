package sparkplug

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// docs/storage.md gives the layout of each key. They belong to the store's format version.
const (
	nodePrefix  = "sparkplug/node/"
	birthPrefix = "sparkplug/birth/"
	keptPrefix  = "sparkplug/kept/"
)

func birthKey(n Node, device string) string { return birthPrefix + n.String() + "/" + device }

func keptKey(number uint64) string { return fmt.Sprintf("%s%016x", keptPrefix, number) }

func encodeKept(arrival int64, rows int, topic string, data []byte) []byte {
	return append(row.AppendString(binary.AppendUvarint(binary.AppendVarint(nil, arrival), uint64(rows)), topic), data...)
}

func decodeKept(stored []byte) (arrival int64, rows int, topic string, data []byte) {
	r := row.Reader{Rest: stored}
	arrival, rows, topic = r.Varint(), int(r.Uvarint()), r.Text()
	return arrival, rows, topic, r.Rest
}

// Open recovers a host from a store. It forgets the nodes that are no longer of interest.
func Open(store Store, listener Listener, now Time) *Host {
	h := &Host{store: store, listener: listener, nodes: map[Node]*node{}, due: now.Mono, nextRequest: now.Mono}
	restored := func(name string) (*node, string) {
		group, rest, _ := strings.Cut(name, "/")
		id, device, _ := strings.Cut(rest, "/")
		n := h.nodes[Node{group, id}]
		if n == nil {
			n = h.addNode(Node{group, id})
			n.heard = now.Mono
		}
		return n, device
	}
	for key, stored := range store.Each(nodePrefix) {
		n, _ := restored(key[len(nodePrefix):])
		n.load(stored, now)
	}
	for key, stored := range store.Each(birthPrefix) {
		n, device := restored(key[len(birthPrefix):])
		if h.parsed.parse(stored) != nil {
			continue
		}
		if b, _, err := newBirth(&h.parsed); err == nil {
			n.births[device], h.birthBytes = b, h.birthBytes+b.cost
		}
	}
	h.parsed.release()
	for key, stored := range store.Each(keptPrefix) {
		arrival, rows, topic, data := decodeKept(stored)
		a, _ := parseTopic(topic)
		n, _ := restored(a.String())
		h.lastKept, _ = strconv.ParseUint(key[len(keptPrefix):], 16, 64)
		h.addKept(n, kept{key: key, topic: topic, rows: rows, cost: len(data), since: now.monoOf(arrival)})
	}
	for _, n := range h.nodes {
		if !n.Any {
			h.remove(n, "no stream reads the node")
		}
	}
	return h
}

// monoOf places a stored wall time on the monotonic clock, never in the future.
func (t Time) monoOf(wall int64) time.Duration {
	return t.Mono - time.Duration(max(0, min(t.Wall-wall, staleAfter.Microseconds())))*time.Microsecond
}

func (h *Host) touch(n *node) {
	if !n.dirty {
		n.dirty, h.dirty = true, append(h.dirty, n)
	}
}

// Save puts in the store what is not there yet.
func (h *Host) Save() {
	var stored []byte
	for _, n := range h.dirty {
		stored = binary.AppendUvarint(binary.AppendUvarint(stored[:0], n.session), uint64(n.requests.count))
		stored = binary.AppendVarint(stored, n.requests.last.Wall)
		if n.sequence.started && n.Whole {
			stored = append(stored, n.sequence.next)
			for _, g := range n.sequence.gaps {
				stored = append(stored, g.seq)
			}
		}
		h.store.Set(nodePrefix+n.String(), stored)
		n.dirty = false
	}
	h.dirty = h.dirty[:0]
}

func (n *node) load(stored []byte, now Time) {
	r := row.Reader{Rest: stored}
	n.session, n.requests.count = r.Uvarint(), int(r.Uvarint())
	n.requests.last.Wall = r.Varint()
	n.requests.last.Mono = now.monoOf(n.requests.last.Wall)
	if len(r.Rest) > 0 && n.Whole {
		n.sequence = sequence{started: true, next: r.Byte()}
		for _, seq := range r.Rest {
			n.sequence.gaps = append(n.sequence.gaps, gap{seq, now.Mono + reorderTimeout})
		}
	}
}
