package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type flight struct {
	serial int
	id     uint16
	dup    bool
}

// world is a broker, a lossy connection and an agent that crashes.
type world struct {
	t             *testing.T
	reuse, repeat bool
	serial        int
	lastID        uint16
	unacked, down []flight
	up            []uint16 // acknowledgements; 0 is a ping
	marks         []uint64

	ledger         *Ledger
	inbox, log     []int
	taken, durable uint64
	memo           []byte
}

func (w *world) send() {
	if w.lastID = w.lastID%65535 + 1; w.reuse {
		for w.lastID = 1; slices.ContainsFunc(w.unacked, func(f flight) bool { return f.id == w.lastID }); {
			w.lastID++
		}
	}
	w.serial++
	w.unacked = append(w.unacked, flight{w.serial, w.lastID, true})
	w.down = append(w.down, flight{w.serial, w.lastID, false})
}

func (w *world) receive() {
	f := w.down[0]
	w.down = w.down[1:]
	digest := uint32(f.serial)
	if w.repeat {
		digest = 7
	}
	switch {
	case f.id == 0:
		w.ledger.Confirm(w.marks[0])
		w.marks = w.marks[1:]
	case w.ledger.Redelivered(f.id, 1, digest, f.dup):
		w.release()
	default:
		w.inbox = append(w.inbox, f.serial)
		w.ledger.Add(f.id, 1, digest, uint64(len(w.inbox)))
	}
}

func (w *world) release() {
	w.ledger.Release(w.durable, func(id uint16, _ byte) { w.up = append(w.up, id) })
}

func (w *world) brokerReads() {
	id := w.up[0]
	if w.up = w.up[1:]; id == 0 {
		w.down = append(w.down, flight{})
		return
	}
	if f := w.unacked[0]; f.id != id || !slices.Contains(w.log, f.serial) {
		w.t.Fatalf("id %d was acknowledged out of order, or before message %d was durable", id, f.serial)
	}
	w.unacked = w.unacked[1:]
}

func (w *world) commit() {
	w.log, w.durable = append(w.log, w.inbox[w.durable:w.taken]...), w.taken
	w.memo, _ = w.ledger.Memo(w.taken)
}

func (w *world) reconnect() {
	w.down, w.up, w.marks = slices.Clone(w.unacked), nil, nil
	w.ledger.Resume(true)
}

func (w *world) crash() {
	var err error
	if w.ledger, err = Load(w.memo); err != nil {
		w.t.Fatal(err)
	}
	w.inbox, w.taken, w.durable = nil, 0, 0
	w.reconnect()
}

func (w *world) step(n int) {
	switch {
	case n < 15 && len(w.unacked) < 20:
		w.send()
	case n < 45 && len(w.down) > 0:
		w.receive()
	case n < 70 && len(w.up) > 0:
		w.brokerReads()
	case n >= 70 && n < 80:
		w.taken = uint64(len(w.inbox))
	case n >= 80 && n < 87:
		w.commit()
	case n >= 87 && n < 94:
		w.release()
	case n >= 94 && n < 97:
		w.up, w.marks = append(w.up, 0), append(w.marks, w.ledger.Mark())
	case n == 97:
		w.reconnect()
	case n == 98:
		w.crash()
	}
}

func (w *world) finish() {
	for len(w.down) > 0 {
		w.receive()
	}
	w.taken = uint64(len(w.inbox))
	w.commit()
	for w.release(); len(w.up) > 0; {
		w.brokerReads()
	}
}

func TestEveryMessageIsStoredOnceWhateverFails(t *testing.T) {
	for seed := range uint64(400) {
		w := &world{t: t, reuse: seed&1 != 0, repeat: seed&2 != 0, lastID: 65400, ledger: &Ledger{}}
		undecidable := w.reuse && w.repeat
		for i := 0; undecidable && i < 2; i++ { // the ledger must have seen the habit once
			w.send()
			w.finish()
		}
		for r, i := rand.New(rand.NewPCG(seed, 0)), 0; i < 2000; i++ {
			w.step(r.IntN(100))
		}
		w.finish()
		stored := len(w.log)
		slices.Sort(w.log)
		if distinct := len(slices.Compact(w.log)); distinct != w.serial || len(w.unacked) > 0 || !undecidable && stored != distinct {
			t.Fatalf("seed %d: sent %d, stored %d, %d of them distinct; %d unacknowledged", seed, w.serial, stored, distinct, len(w.unacked))
		}
	}
}

func TestMemoStaysSmallWhenNothingIsConfirmed(t *testing.T) {
	const count, resent = maxEntries, 50_000
	l, id := &Ledger{}, func(i int) uint16 { return uint16((i+30000)%65535 + 1) }
	for i := 1; i <= count; i++ {
		l.Add(id(i), 1, 7, uint64(i))
		l.Release(uint64(i), func(uint16, byte) {})
	}
	memo, _ := l.Memo(count)
	if len(memo) > 3*maxDigests+32 || !l.Full() {
		t.Fatalf("the memo has %d bytes; full is %v", len(memo), l.Full())
	}
	for _, first := range []int{count - resent, count + 1} {
		l, err := Load(memo)
		if err != nil {
			t.Fatal(err)
		}
		l.Resume(true)
		for i := first; i <= count+1; i++ {
			if got := l.Redelivered(id(i), 1, 7, true); got != (i <= count) {
				t.Fatalf("message %d: redelivered is %v", i, got)
			}
		}
	}
}

func TestResendWithinAConnection(t *testing.T) {
	l := &Ledger{}
	l.Add(5, 1, 9, 1)
	if !l.Redelivered(5, 1, 9, true) || l.Waiting() != 1 || l.Redelivered(5, 1, 9, false) {
		t.Fatal("only a DUP of a waiting message is a resend, and it gets no second acknowledgement")
	}
}

func TestTruncatedMemosAreRefused(t *testing.T) {
	l := &Ledger{filters: []string{"a/#"}}
	l.Add(300, 1, 9, 1)
	memo, _ := l.Memo(1)
	for n := 1; n < len(memo); n++ {
		if _, err := Load(memo[:n]); err == nil {
			t.Errorf("%d of %d bytes passed", n, len(memo))
		}
	}
}
