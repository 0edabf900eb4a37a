package deltastore

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var outputs = []string{"local", "cloud", ""}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, segmentBytes int64) *Store {
	t.Helper()
	s, err := Open(dir, Options{Create: true, SegmentBytes: segmentBytes, NoSync: true})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func noise(rng *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func randomRecord(rng *rand.Rand) Record {
	r := Record{Kind: uint8(rng.IntN(3)), Source: uint32(rng.IntN(2)) * math.MaxUint32, Flags: uint8(rng.IntN(2)) << 7,
		Arrival: int64(rng.Uint64()) >> rng.IntN(64), Topic: strings.Repeat("é/\x00", rng.IntN(4))}
	switch n := rng.IntN(200); {
	case n == 0:
		r.Payload = noise(rng, entryBytes+rng.IntN(100))
	case n < 20:
		r.Payload = bytes.Repeat([]byte("on"), rng.IntN(3000))
	case n < 180:
		r.Payload = noise(rng, rng.IntN(100))
	}
	return r
}

func sameRecord(a, b Record) bool {
	return a.Kind == b.Kind && a.Source == b.Source && a.Flags == b.Flags && a.Arrival == b.Arrival && a.Topic == b.Topic && bytes.Equal(a.Payload, b.Payload)
}

func sameMessage(a, b Outgoing) bool {
	return a.Seq == b.Seq && a.Topic == b.Topic && a.Retain == b.Retain && bytes.Equal(a.Payload, b.Payload)
}

func stateOf(s *Store, prefix string) (pairs []string) {
	for key, value := range s.Each(prefix) {
		pairs = append(pairs, key+"="+string(value))
	}
	return pairs
}

// model is the plain store: everything in memory, and a commit is a copy.
type model struct {
	records []Record // position 1 is index 0
	state   map[string]string
	waiting map[string][]Outgoing
	lastSeq uint64
}

func (m model) clone() model {
	c := model{slices.Clip(m.records), maps.Clone(m.state), map[string][]Outgoing{}, m.lastSeq}
	for output, messages := range m.waiting {
		c.waiting[output] = slices.Clone(messages)
	}
	return c
}

func (m model) pairs(prefix string) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(m.state)) {
		if strings.HasPrefix(key, prefix) {
			pairs = append(pairs, key+"="+m.state[key])
		}
	}
	return pairs
}

// pair applies the same random operations to a store and to the model.
type pair struct {
	t          *testing.T
	rng        *rand.Rand
	s          *Store
	now, saved model
}

func newPair(t *testing.T, s *Store, seed uint64) *pair {
	empty := model{state: map[string]string{}}
	return &pair{t, rand.New(rand.NewPCG(seed, 1)), s, empty.clone(), empty.clone()}
}

func (p *pair) change() {
	key, output := fmt.Sprintf("k%d/%d", p.rng.IntN(3), p.rng.IntN(12)), outputs[p.rng.IntN(len(outputs))]
	switch n := p.rng.IntN(20); {
	case n < 10:
		r := randomRecord(p.rng)
		p.now.records = append(p.now.records, r)
		r.Payload = bytes.Clone(r.Payload)
		if got := p.s.Append(r); got != uint64(len(p.now.records)) {
			p.t.Fatalf("record %d got position %d", len(p.now.records), got)
		}
		clear(r.Payload)
	case n < 13:
		value := noise(p.rng, p.rng.IntN(4))
		p.now.state[key] = string(value)
		p.s.Set(key, value)
		clear(value)
	case n < 15:
		delete(p.now.state, key)
		p.s.Delete(key)
	case n < 19:
		p.now.lastSeq++
		m := Outgoing{p.now.lastSeq, key, noise(p.rng, p.rng.IntN(1<<p.rng.IntN(14))), n == 15}
		p.now.waiting[output] = append(p.now.waiting[output], m)
		if got := p.s.Enqueue(output, m); got != m.Seq {
			p.t.Fatalf("message %d got number %d", m.Seq, got)
		}
	case output != "cloud" || p.rng.IntN(10) == 0:
		through := p.rng.Uint64N(p.now.lastSeq + 20)
		p.s.Delivered(output, through)
		p.now.waiting[output] = slices.DeleteFunc(p.now.waiting[output], func(m Outgoing) bool { return m.Seq <= min(through, p.saved.lastSeq) })
	}
}

func (p *pair) commit() {
	must(p.t, p.s.Commit())
	p.saved = p.now.clone()
}

func (p *pair) checkScan(from, to uint64) {
	p.t.Helper()
	r := p.s.Scan(from, to)
	defer r.Close()
	for at := max(from, p.s.Tail()); at < min(to, p.s.Head()); at++ {
		if !r.Next() || r.Position() != at || !sameRecord(*r.Record(), p.now.records[at-1]) {
			p.t.Fatalf("Scan(%d, %d) differs at %d: %v", from, to, at, r.Err())
		}
	}
	if r.Next() || r.Err() != nil {
		p.t.Fatalf("Scan(%d, %d) goes on, or fails: %v", from, to, r.Err())
	}
}

func (p *pair) checkOutbox(after uint64, limit int) {
	p.t.Helper()
	for _, output := range outputs {
		want := slices.DeleteFunc(slices.Clone(p.now.waiting[output]), func(m Outgoing) bool { return m.Seq <= after || m.Seq > p.saved.lastSeq })
		got, err := p.s.Outbox(output, after, limit)
		must(p.t, err)
		if !slices.EqualFunc(got, want[:min(limit, len(want))], sameMessage) {
			p.t.Fatalf("Outbox(%q, %d, %d) gives %d messages, of %d that wait", output, after, limit, len(got), len(want))
		}
		if got, want := p.s.OutboxLen(output), len(p.now.waiting[output]); got != int64(want) {
			p.t.Fatalf("OutboxLen(%q) = %d, want %d", output, got, want)
		}
	}
}

func (p *pair) checkAll() {
	p.t.Helper()
	s := p.s
	if s.Head() != uint64(len(p.now.records))+1 || s.Committed() != uint64(len(p.saved.records))+1 || s.NextSeq() != p.now.lastSeq+1 {
		p.t.Fatalf("head %d, committed %d, next number %d", s.Head(), s.Committed(), s.NextSeq())
	}
	p.checkScan(0, math.MaxUint64)
	p.checkOutbox(0, math.MaxInt)
	for _, prefix := range []string{"", "k1/"} {
		if got, want := stateOf(s, prefix), p.now.pairs(prefix); !slices.Equal(got, want) {
			p.t.Fatalf("state is %q, want %q", got, want)
		}
	}
	if len(s.Lost()) > 0 {
		p.t.Fatalf("a healthy store lost %q", s.Lost())
	}
}

func TestRandomOperationsMatchTheModel(t *testing.T) {
	for seed, segmentBytes := range []int64{1, 16 << 10, 100 << 10, 0} {
		t.Run(fmt.Sprint(segmentBytes), func(t *testing.T) {
			dir := t.TempDir()
			p := newPair(t, open(t, dir, segmentBytes), uint64(seed))
			follower, followed, id := p.s.Scan(1, math.MaxUint64), uint64(0), p.s.ID()
			for range 4000 {
				switch n := p.rng.IntN(200); {
				case n < 145:
					p.change()
				case n < 160:
					p.commit()
				case n < 185:
					if followed > 0 && !sameRecord(*follower.Record(), p.now.records[followed-1]) {
						t.Fatalf("record %d changed under its reader", followed)
					}
					for range 4 {
						if follower.Next() {
							followed = follower.Position()
						}
					}
					must(t, follower.Err())
				case n < 192:
					from := p.rng.Uint64N(p.s.Head() + 2)
					p.checkScan(from, from+p.rng.Uint64N(30))
				case n < 196:
					p.checkOutbox(p.rng.Uint64N(p.s.NextSeq()), p.rng.IntN(9))
				case n < 199:
					before, tail := p.rng.Uint64N(followed+1), p.s.Tail()
					must(t, p.s.Trim(before))
					if p.s.Tail() > max(before, tail) {
						t.Fatalf("Trim(%d) moved the tail to %d", before, p.s.Tail())
					}
				default:
					must(t, p.s.Close())
					p.s, p.now = open(t, dir, segmentBytes), p.saved.clone()
					follower, followed = p.s.Scan(0, math.MaxUint64), 0
					p.checkAll()
				}
			}
			p.checkAll()
			if p.s.ID() != id || len(id) != 8 {
				t.Errorf("the id went from %q to %q", id, p.s.ID())
			}
		})
	}
}
