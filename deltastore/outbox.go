package deltastore

import (
	"bytes"
	"maps"
	"slices"
	"sort"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Outgoing is a message that waits for an output.
type Outgoing struct {
	Seq     uint64
	Topic   string
	Payload []byte
	Retain  bool
}

// outbox holds a few numbers for each output. The messages lie in the log file
// of their commit and, if they outlive it, in a carried file.
type outbox struct {
	next, committed uint64 // the number after the last enqueued, and the last committed
	queues          map[string]*queue
	carried         []file // named by the range of numbers that they cover
	changed         bool
	bufferedBytes   int
}

type queue struct {
	last  uint64 // the number of the last committed message
	total uint64 // how many were ever committed
	// Nothing up to delivered waits. Only savedDelivered may free space, since a crash goes back to it.
	delivered, savedDelivered uint64
	buffered                  []Outgoing
	// latest are the messages of the last commit that had any, and beforeLatest the number of the one before.
	// They spare an output that keeps up a read of the file.
	latest       []Outgoing
	beforeLatest uint64
	// waiting is how many committed messages follow delivered, if counted.
	waiting uint64
	counted bool
}

// latestBytes is the most that a commit's messages may take to stay in memory.
const latestBytes = 256 << 10

func newOutbox() outbox { return outbox{next: 1, committed: 1, queues: map[string]*queue{}} }

func (o *outbox) queue(output string) *queue {
	if o.queues[output] == nil {
		o.queues[output] = new(queue)
	}
	return o.queues[output]
}

// Enqueue buffers a copy of m for the next commit, and returns the Seq that it
// gives it. Numbers rise from 1 across all outputs.
func (s *Store) Enqueue(output string, m Outgoing) uint64 {
	o := &s.outbox
	q := o.queue(output)
	m.Seq, m.Payload = o.next, bytes.Clone(m.Payload)
	if len(q.buffered) == 0 && q.delivered >= q.last {
		// Reads can then start at this message's file.
		q.delivered, q.waiting, q.counted = m.Seq-1, 0, true
	}
	q.buffered = append(q.buffered, m)
	o.next, o.changed = o.next+1, true
	o.bufferedBytes += len(m.Topic) + len(m.Payload) + slotBytes
	return m.Seq
}

// NextSeq is the number that the next Enqueue gives.
func (s *Store) NextSeq() uint64 { return s.outbox.next }

// Outbox returns, in order, up to limit of an output's committed and
// undelivered messages whose Seq is above after. The caller owns them.
func (s *Store) Outbox(output string, after uint64, limit int) ([]Outgoing, error) {
	if limit <= 0 {
		return nil, nil
	}
	var messages []Outgoing
	if latest, all := s.outbox.queues[output].latestAfter(after); all && s.lock != nil {
		for _, m := range latest[:min(limit, len(latest))] {
			m.Payload = bytes.Clone(m.Payload)
			messages = append(messages, m)
		}
		return messages, nil
	}
	err := s.eachWaiting(output, after, func(m queued) bool {
		messages = append(messages, Outgoing{m.seq, string(m.topic), bytes.Clone(m.payload), m.retain})
		return len(messages) < limit
	})
	return messages, err
}

// latestAfter returns the undelivered messages above after, if all of them are in memory.
func (q *queue) latestAfter(after uint64) (messages []Outgoing, all bool) {
	if q == nil || len(q.latest) == 0 || max(after, q.delivered) < q.beforeLatest {
		return nil, false
	}
	after = max(after, q.delivered)
	return q.latest[sort.Search(len(q.latest), func(i int) bool { return q.latest[i].Seq > after }):], true
}

// Delivered removes an output's committed messages up to and including through.
// It takes effect at once, and is durable with the next commit.
func (s *Store) Delivered(output string, through uint64) {
	if q := s.outbox.queues[output]; q != nil && min(through, q.last) > q.delivered {
		q.delivered, q.counted, s.outbox.changed = min(through, q.last), false, true
		if latest, all := q.latestAfter(0); all {
			if q.waiting, q.counted = uint64(len(latest)), true; len(latest) == 0 {
				q.latest = nil
			}
		}
	}
}

// OutboxLen counts an output's undelivered messages, committed or not.
func (s *Store) OutboxLen(output string) int64 {
	q := s.outbox.queues[output]
	if q == nil {
		return 0
	}
	if !q.counted {
		var waiting uint64
		err := s.eachWaiting(output, 0, func(first queued) bool {
			waiting = q.total - first.ordinal
			return false
		})
		if err == nil {
			q.waiting, q.counted = waiting, true
		}
	}
	return int64(q.waiting) + int64(len(q.buffered))
}

// appendCursors appends the next number and, if asked, where each output will stand after this commit.
func (o *outbox) appendCursors(to []byte, withQueues bool) []byte {
	if !withQueues {
		return appendUvarints(to, o.next, 0)
	}
	to = appendUvarints(to, o.next, uint64(len(o.queues)))
	for _, output := range slices.Sorted(maps.Keys(o.queues)) {
		q := o.queues[output]
		to = appendUvarints(row.AppendString(to, output), q.delivered, q.lastEnqueued(), q.total+uint64(len(q.buffered)))
	}
	return to
}

func (q *queue) lastEnqueued() uint64 {
	if len(q.buffered) == 0 {
		return q.last
	}
	return q.buffered[len(q.buffered)-1].Seq
}

func (o *outbox) applyCursors(r *row.Reader) {
	o.committed = max(o.committed, r.Uvarint())
	o.next = o.committed
	for range r.Count() {
		output, delivered := r.Text(), r.Uvarint()
		o.queues[output] = &queue{delivered: delivered, savedDelivered: delivered, last: r.Uvarint(), total: r.Uvarint()}
	}
}

func (o *outbox) markCommitted() {
	if !o.changed {
		return
	}
	for _, q := range o.queues {
		added := uint64(len(q.buffered))
		if added > 0 {
			if q.latest, q.beforeLatest = q.buffered, q.last; o.bufferedBytes > latestBytes {
				q.latest = nil
			}
		}
		q.last, q.total, q.waiting = q.lastEnqueued(), q.total+added, q.waiting+added
		q.savedDelivered, q.buffered = q.delivered, nil
	}
	o.committed, o.changed, o.bufferedBytes = o.next, false, 0
	o.carried = slices.DeleteFunc(o.carried, func(f file) bool {
		return !o.mayWaitIn(f.numbers[0], f.numbers[1]) && f.remove() == nil
	})
}

// mayWaitIn reports whether a message numbered in [first, end) may still be needed.
func (o *outbox) mayWaitIn(first, end uint64) bool {
	for _, q := range o.queues {
		if max(first, q.savedDelivered+1) < min(end, q.last+1) {
			return true
		}
	}
	return false
}
