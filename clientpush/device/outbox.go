package device

import (
	"slices"
	"time"
)

// block is a block whose readings the broker has not acknowledged.
type block struct {
	seq   uint64
	rows  int
	whole []byte
	// summary is nil once it has been sent, or if the block was never to be held.
	summary []byte
	// due is set once the readings must be sent, which is by releaseAt.
	due       bool
	releaseAt time.Time
}

func (b *block) size() int {
	const bookkeeping = 112
	return bookkeeping + cap(b.whole) + cap(b.summary)
}

// outbox holds blocks in order of seq.
type outbox struct {
	blocks      []*block
	rows, bytes int
}

func (o *outbox) add(b *block) {
	o.blocks, o.rows, o.bytes = append(o.blocks, b), o.rows+b.rows, o.bytes+b.size()
}

// next returns the oldest block with something to send, so the gateway sees no gap.
func (o *outbox) next() *block {
	for _, b := range o.blocks {
		if b.due || b.summary != nil {
			return b
		}
	}
	return nil
}

func (o *outbox) sent(b *block, whole bool) {
	if !whole {
		o.bytes, b.summary = o.bytes-cap(b.summary), nil
		return
	}
	o.blocks = slices.DeleteFunc(o.blocks, func(other *block) bool { return other == b })
	o.rows, o.bytes = o.rows-b.rows, o.bytes-b.size()
}

// release makes due the held blocks whose time has come, and all but the newest
// that fit in roomBytes. It returns when the next one's time comes, or zero.
func (o *outbox) release(roomBytes int, now time.Time) (next time.Time) {
	for _, b := range slices.Backward(o.blocks) {
		if b.due {
			continue
		}
		roomBytes -= b.size()
		if b.due = roomBytes < 0 || !now.Before(b.releaseAt); !b.due {
			next = b.releaseAt
		}
	}
	return next
}

func (o *outbox) pull(seq uint64) {
	for _, b := range o.blocks {
		b.due = b.due || b.seq == seq
	}
}
