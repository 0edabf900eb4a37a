package sparkplug

import (
	"cmp"
	"slices"
	"time"
)

// kept is the part of a data message that waits for a birth. Its bytes are in the store only.
type kept struct {
	key, topic, device string
	rows, cost         int
	since              time.Duration
}

// keep stores what the last translation left over, and drops the oldest data if there is too much.
func (h *Host) keep(n *node, topic string, now Time) {
	t := &h.current
	if len(t.rest)+len(topic)+keptOverhead > maxKeptPerNode {
		h.listener.Lost(topic, t.restCount, "the message is too large to wait for a birth")
		return
	}
	h.lastKept++
	key := keptKey(h.lastKept)
	h.store.Set(key, encodeKept(now.Wall, t.restCount, topic, t.rest))
	h.addKept(n, kept{key: key, topic: topic, rows: t.restCount, cost: len(t.rest), since: now.Mono})
	for n.keptBytes > maxKeptPerNode {
		h.loseOldest(n, "too much of the node's data waits for a birth")
	}
	for h.keptBytes > maxKeptBytes {
		for _, other := range h.nodes {
			if cmp.Or(cmp.Compare(other.keptBytes, n.keptBytes), n.compare(other)) > 0 {
				n = other
			}
		}
		h.loseOldest(n, "too much data waits for births")
	}
}

func (h *Host) addKept(n *node, k kept) {
	a, _ := parseTopic(k.topic) // It has been parsed before.
	k.device, k.cost = a.device, k.cost+len(k.topic)+keptOverhead
	n.kept, n.keptBytes, h.keptBytes = append(n.kept, k), n.keptBytes+k.cost, h.keptBytes+k.cost
	h.due = min(h.due, k.since+keepFor+keepSlack)
}

func (h *Host) discard(n *node, k kept) {
	n.keptBytes, h.keptBytes = n.keptBytes-k.cost, h.keptBytes-k.cost
	h.store.Delete(k.key)
}

func (h *Host) loseOldest(n *node, why string) {
	k := n.kept[0]
	n.kept = n.kept[1:]
	h.discard(n, k)
	h.listener.Lost(k.topic, k.rows, why)
}

// resolve reads what waited for a birth, oldest first. What that birth does not explain is lost.
func (h *Host) resolve(n *node, device string) {
	var p payload
	t := translator{late: true}
	n.kept = slices.DeleteFunc(n.kept, func(k kept) bool {
		if k.device != device {
			return false
		}
		arrival, _, _, data := decodeKept(h.store.Get(k.key))
		err := p.parse(data)
		if p.time = cmp.Or(p.time, uint64(max(arrival, 0)/1000)); err == nil {
			err = t.translate(&p, n.births[device])
		}
		h.discard(n, k)
		if err != nil {
			h.listener.Lost(k.topic, k.rows, err.Error())
			return true
		}
		if t.count > 0 {
			h.listener.Resolved(k.topic, t.rows)
		}
		if t.restCount > 0 {
			h.listener.Lost(k.topic, t.restCount, "the next birth has no such metric")
		}
		return true
	})
}

// Waiting returns the number of rows that wait for a birth on the topics that match.
func (h *Host) Waiting(match func(topic string) bool) (rows int64) {
	for _, n := range h.nodes {
		for _, k := range n.kept {
			if match(k.topic) {
				rows += int64(k.rows)
			}
		}
	}
	return rows
}
