// Package ledger tells a broker's redeliveries from new messages, and orders acknowledgements.
// It does no I/O and is not safe for concurrent use.
//
// A message's identity, its packet id and a digest, is held from its arrival until the broker is
// known to have our acknowledgement. A broker that resumes a session first resends what it has no
// acknowledgement for, in order and marked DUP. Those are matched against the identities held; the
// first message that does not match ends the matching.
//
// One case cannot be decided by any receiver: an acknowledgement may or may not have arrived, and
// the broker may have given the same id to an identical message. If the broker has been seen to
// reuse ids and content has lately been seen to repeat, the message is kept.
package ledger

import "slices"

const (
	// maxEntries stays clear of the 65535 ids, so the id that a counting broker uses next is never held.
	maxEntries = 60000
	// An id at most reuseSpan behind the one before shows a broker that reuses ids. Twice that
	// many steps forward show one that counts after all.
	reuseSpan = 2048
	// repeatSpan is about how many messages back a repeat is noticed, and for how long it counts.
	repeatSpan = 1024
	// askAfter is how many unconfirmed acknowledgements are worth a ping.
	askAfter = 64

	digestMask = 1<<23 - 1
	anyDigest  = 0 // of an identity that the memo held by id alone
)

type entry struct {
	position uint64 // in the inbox; 0 for a message from an earlier process
	digest   uint32
	id       uint16
	qos      byte
	repeats  bool // it came at a time when content repeated
	answered bool // an acknowledgement may have reached the broker
}

// Ledger holds one session's identities. The zero value is empty.
type Ledger struct {
	open     []entry // arrived on this connection; the first `acked` have been acknowledged
	acked    int
	settled  uint64  // how many entries have left the front of open
	expected []entry // from earlier connections, and not resent so far

	lastID  uint16 // of the last new message, or 0
	reuses  bool
	forward int
	recent  [repeatSpan]uint32 // digests
	wary    int                // for how many more messages content is taken to repeat

	filters []string
	memo    []byte
	covered uint64 // the position that memo was made for
	stale   bool   // memo is out of date even at that position
}

// Resume starts a connection. present tells whether the broker still had the session.
func (l *Ledger) Resume(present bool) {
	l.expected = append(l.open, l.expected...)
	l.open, l.acked = nil, 0
	if !present {
		l.expected, l.lastID, l.stale = nil, 0, true
	}
}

func shorten(digest uint32) uint32 { return max(digest&digestMask, anyDigest+1) }

// Redelivered reports whether a message is one that we already have. If so, Release will
// acknowledge it once the original is durable. If not, the caller must Add it.
func (l *Ledger) Redelivered(id uint16, qos byte, digest uint32, dup bool) bool {
	digest = shorten(digest)
	same := func(e entry) bool { return e.id == id && (e.digest == digest || e.digest == anyDigest) }
	i := -1
	if dup {
		i = slices.IndexFunc(l.expected, same)
	}
	if i < 0 {
		l.expected = nil
		if !dup || !l.behind(id) {
			return false
		}
		// Some brokers resend within a connection when an acknowledgement is slow.
		if slices.ContainsFunc(l.open[l.acked:], same) {
			return true
		}
		l.lastID = 0 // the resend of a message lost in a crash does not show that ids are reused
		return false
	}
	e := l.expected[i]
	l.expected = l.expected[i+1:]
	if l.reuses && e.repeats && e.answered {
		return false
	}
	e.digest, e.qos = digest, qos
	l.open = append(l.open, e)
	return true
}

func (l *Ledger) behind(id uint16) bool { return l.lastID != 0 && l.lastID-id < reuseSpan }

// Add records a new message at an inbox position.
func (l *Ledger) Add(id uint16, qos byte, digest uint32, position uint64) {
	if l.behind(id) {
		l.reuses, l.forward = true, 0
	} else if l.forward = min(l.forward+1, 2*reuseSpan); l.forward == 2*reuseSpan {
		l.reuses = false
	}
	l.lastID = id
	if l.reuses {
		// The id is free again, so the broker has its acknowledgement, and all before it.
		l.settle(1 + slices.IndexFunc(l.open[:l.acked], func(e entry) bool { return e.id == id }))
	}
	l.see(digest)
	l.open = append(l.open, entry{position: position, digest: shorten(digest), id: id, qos: qos, repeats: l.wary > 0})
}

// Full reports that no further message may be taken on this connection, because so many are
// unconfirmed that ids would become ambiguous. The start of the next connection's resends will show
// how far the broker has got.
func (l *Ledger) Full() bool { return len(l.open) >= maxEntries }

// see watches for content that repeats.
func (l *Ledger) see(digest uint32) {
	slot := &l.recent[digest%repeatSpan]
	if l.wary = max(l.wary-1, 0); *slot == digest {
		l.wary = repeatSpan
	}
	*slot = digest
}

func (l *Ledger) settle(n int) {
	if n > 0 {
		l.open, l.acked, l.settled = slices.Delete(l.open, 0, n), l.acked-n, l.settled+uint64(n)
		// Only where ids are reused can an outdated identity do harm, and so be worth a write.
		l.stale = l.stale || l.reuses
	}
}

// Waiting is the number of this connection's messages that are not yet acknowledged.
func (l *Ledger) Waiting() int { return len(l.open) - l.acked }

// Release calls ack, in order of arrival, for the waiting messages up to the durable position.
func (l *Ledger) Release(durable uint64, ack func(id uint16, qos byte)) {
	for ; l.acked < len(l.open) && l.open[l.acked].position <= durable; l.acked++ {
		e := &l.open[l.acked]
		e.answered = true
		ack(e.id, e.qos)
	}
}

// Mark stands for the acknowledgements released so far, on this connection.
func (l *Ledger) Mark() uint64 { return l.settled + uint64(l.acked) }

// WantsConfirmation reports whether a round trip to the broker would be worth its cost.
func (l *Ledger) WantsConfirmation() bool { return l.acked >= askAfter || l.reuses && l.acked > 0 }

// Confirm records that the broker has answered a packet sent after the marked acknowledgements.
func (l *Ledger) Confirm(mark uint64) {
	if mark > l.settled {
		l.settle(int(mark - l.settled))
	}
}

// Filters returns the subscriptions that the broker may hold.
func (l *Ledger) Filters() []string { return l.filters }

// SetFilters replaces them.
func (l *Ledger) SetFilters(filters []string) { l.filters, l.stale = filters, true }
