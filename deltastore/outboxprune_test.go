package deltastore

import (
	"math/rand/v2"
	"testing"
)

func TestPruneFreesWhatARareMessageKeepsAlive(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 256<<10)
	var rare int
	noise := make([]byte, 100<<10) // Entries are compressed.
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for i := range 40 {
		s.Append(Record{})
		s.Enqueue("bulk", Outgoing{Topic: "b", Payload: noise})
		if i%13 == 0 {
			s.Enqueue("rare", Outgoing{Topic: "r"})
			rare++
		}
		must(t, s.Commit())
	}
	must(t, s.Trim(s.Sealed()))
	s.Delivered("bulk", s.NextSeq())
	must(t, s.Commit())
	before := s.Bytes()
	must(t, s.PruneOutbox())
	if after := s.Bytes(); after > before/2 {
		t.Errorf("%d bytes became %d", before, after)
	}
	must(t, s.Close())
	s = open(t, dir, 0)
	if left, err := s.Outbox("rare", 0, 99); err != nil || len(left) != rare || len(s.Lost()) > 0 {
		t.Errorf("%d of %d messages are left, with %v and the losses %v", len(left), rare, err, s.Lost())
	}
}
