// Package inbox is the bounded queue from the network's goroutines to the agent loop.
//
// Messages get positions 1, 2, 3 and so on. A message counts against the bounds until it is
// released, not merely taken, so they also bound what the taker holds. Each writer may overshoot
// by one message.
package inbox

import "sync"

const (
	minLimit   = 4096
	maxLimit   = 16384
	limitBytes = 256 << 10

	// BorrowBytes is the largest payload that Put copies. It keeps a larger one as it is.
	BorrowBytes = 4096
	// chunkBytes is the size of the buffers that payloads are copied to. One that
	// grew instead would stay alive at each of its sizes, through earlier messages.
	chunkBytes = 32 << 10
)

// Message is a publication that arrived.
type Message struct {
	Topic    string
	Payload  []byte
	QoS      byte
	Retained bool // replayed on subscribing, not live
	Oversize int  // its size if it was skipped; Payload is then nil
}

// Batch is the result of Take.
type Batch struct {
	Messages   []Message
	Published  []uint64
	Through    uint64 // the position of the last message taken so far
	Full       bool
	Subscribed bool
	Err        error
}

type buffer struct {
	messages []Message
	// chunks are used again from the first; chunk is the one being filled.
	chunks    [][]byte
	chunk     int
	published []uint64
}

func (b *buffer) copyOf(payload []byte) []byte {
	if b.chunk < len(b.chunks) && len(b.chunks[b.chunk])+len(payload) > chunkBytes {
		b.chunk++
	}
	if b.chunk == len(b.chunks) {
		b.chunks = append(b.chunks, make([]byte, 0, chunkBytes))
	}
	start := len(b.chunks[b.chunk])
	chunk := append(b.chunks[b.chunk], payload...)
	b.chunks[b.chunk] = chunk
	return chunk[start:len(chunk):len(chunk)]
}

// Inbox is safe for many writers and one taker.
type Inbox struct {
	ready chan struct{}
	limit uint64

	mu                    sync.Mutex
	room                  sync.Cond
	filling, lent         buffer
	last, taken, released uint64
	bytes, takenBytes     int // not yet released
	subscribed, closed    bool
	err                   error
}

// New returns an inbox with room for two windows of inflight messages, within fixed limits.
func New(inflight int) *Inbox {
	in := &Inbox{ready: make(chan struct{}, 1), limit: uint64(min(max(minLimit, 2*inflight), maxLimit))}
	in.room.L = &in.mu
	return in
}

// Ready is the channel that Signal fills.
func (in *Inbox) Ready() <-chan struct{} { return in.ready }

// Signal wakes the taker. Put does not, so that a writer can wake it once for a whole batch.
func (in *Inbox) Signal() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *Inbox) full() bool { return in.last-in.released >= in.limit || in.bytes >= limitBytes }

// WaitRoom blocks while the inbox is full. It returns false once the inbox is closed.
func (in *Inbox) WaitRoom() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.full() && !in.closed {
		in.Signal()
		in.room.Wait()
	}
	return !in.closed
}

// Put adds a message without blocking, and returns its position.
func (in *Inbox) Put(m Message) uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := &in.filling
	if m.Oversize == 0 && len(m.Payload) <= BorrowBytes {
		m.Payload = b.copyOf(m.Payload)
	}
	b.messages = append(b.messages, m)
	in.bytes += len(m.Topic) + len(m.Payload)
	in.last++
	return in.last
}

// Confirm reports a publication of ours as received by the broker. Like Put it does not signal.
func (in *Inbox) Confirm(id uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.filling.published = append(in.filling.published, id)
}

// SetState records whether messages can arrive, and if not, why.
func (in *Inbox) SetState(subscribed bool, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	same := subscribed == in.subscribed && (err == nil) == (in.err == nil) && (err == nil || err.Error() == in.err.Error())
	if in.subscribed, in.err = subscribed, err; !same {
		in.Signal()
	}
}

// Take returns what is new, and reuses the memory of the batch before.
func (in *Inbox) Take() Batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	spare := in.lent
	clear(spare.messages)
	for i, chunk := range spare.chunks {
		spare.chunks[i] = chunk[:0]
	}
	in.lent, in.filling = in.filling, buffer{messages: spare.messages[:0], chunks: spare.chunks, published: spare.published[:0]}
	in.taken, in.takenBytes = in.last, in.bytes
	return Batch{in.lent.messages, in.lent.published, in.taken, in.full(), in.subscribed, in.err}
}

// TakeNews is Take, but leaves the messages. Its Published is the caller's to keep.
func (in *Inbox) TakeNews() Batch {
	in.mu.Lock()
	defer in.mu.Unlock()
	published := in.filling.published
	in.filling.published = nil
	return Batch{Published: published, Through: in.taken, Subscribed: in.subscribed, Err: in.err}
}

// Release frees the room of everything taken so far.
func (in *Inbox) Release() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.released, in.bytes, in.takenBytes = in.taken, in.bytes-in.takenBytes, 0
	in.room.Broadcast()
}

// Close turns writers away. Take still works.
func (in *Inbox) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
	in.room.Broadcast()
}
