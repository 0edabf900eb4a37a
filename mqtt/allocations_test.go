package mqtt

import (
	"io"
	"testing"
	"time"
)

func TestAMessageIsTakenAndAcknowledgedWithNoAllocation(t *testing.T) {
	const window, rounds = 500, 20
	b := newMock(t)
	b.config.Inflight, b.config.Gather = window, time.Millisecond
	a := start(t, b.config)
	p := b.accept(0)
	a.awaitSubscribed()
	go func() { _, _ = io.Copy(io.Discard, p) }()
	var packets []byte
	m := publication(1, "t", `{"temp":21.5}`)
	perRound := testing.AllocsPerRun(rounds, func() {
		packets = packets[:0]
		for range window {
			packets = m.Append(packets)
			m.ID++
		}
		p.write(packets)
		for taken := 0; taken < window; taken += len(a.Take().Messages) {
			<-a.Ready()
		}
		a.Memo()
		a.Ack()
	})
	if perRound > window/20 {
		t.Errorf("%v allocations for %d messages", perRound, window)
	}
}
