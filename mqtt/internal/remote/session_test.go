package remote

import (
	"testing"
	"time"
)

func TestBackoff(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: 100 * time.Millisecond, 3: 800 * time.Millisecond, 9: 30 * time.Second, 1 << 30: 30 * time.Second} {
		if longest, shortest := backoff(failures, 0), backoff(failures, 1); longest != want || shortest != want/2 {
			t.Errorf("after %d failures: from %v to %v, want up to %v", failures, shortest, longest, want)
		}
	}
}
