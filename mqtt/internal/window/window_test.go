package window

import (
	"testing"
	"time"
)

func TestLearnsFromStallsAndForgetsWhenExceeded(t *testing.T) {
	g, now := New(1000), time.Unix(0, 0)
	round := func(count int, gap, silence time.Duration) {
		for i := range count {
			now = now.Add(gap)
			g.Arrived(now, i+1)
		}
		now = now.Add(silence)
		g.Acked(now, count)
	}
	for range 5 {
		round(20, 50*time.Millisecond, 25*time.Millisecond)
	}
	if g.Full(999) || !g.Full(1000) {
		t.Fatalf("steady traffic taught a window of %d", g.learned)
	}
	for range 3 {
		round(20, time.Millisecond, time.Second)
	}
	if g.Full(19) || !g.Full(20) {
		t.Fatalf("stalls at 20 taught a window of %d", g.learned)
	}
	if round(21, time.Millisecond, 0); g.Full(999) {
		t.Fatalf("a window of %d survived being exceeded", g.learned)
	}
}
