package device

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/clientpush"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// broker records publications. fail may refuse one, before or after recording it.
type broker struct {
	mu       sync.Mutex
	handlers map[string]func([]byte)
	got      [][]byte
	fail     func() (recorded bool, err error)
}

func (b *broker) Subscribe(_ context.Context, topic string, handle func([]byte)) error {
	b.handlers[topic] = handle
	return nil
}

func (b *broker) Publish(_ context.Context, _ string, payload []byte) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	recorded := true
	if b.fail != nil {
		recorded, err = b.fail()
	}
	if recorded {
		b.got = append(b.got, payload)
	}
	return err
}

func (b *broker) tell(topic string, v any) { b.handlers["crocoedge/"+topic](must(cbor.Marshal(v))) }

func (b *broker) take() (got [][]byte) {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	got, b.got = b.got, nil
	return got
}

// expect checks what has been published since it was last called. A summary shows no values.
func (b *broker) expect(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, payload := range b.take() {
		block := must(clientpush.Parse(payload))
		values, _ := block.Columns[0].Values()
		got = append(got, fmt.Sprint(block.Seq, values))
	}
	if strings.Join(got, "; ") != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func with(t *testing.T, c Config, fail func() (bool, error), test func(*testing.T, *Device, *broker)) {
	synctest.Test(t, func(t *testing.T) {
		b := &broker{handlers: map[string]func([]byte){}, fail: fail}
		c.Topic, c.Fields, c.Streams = "t", []string{"Temp"}, []string{"s"}
		d := must(New(t.Context(), b, c))
		defer d.stop()
		test(t, d, b)
	})
}

func add(d *Device, values ...any) {
	for _, v := range values {
		must(0, d.Add(v))
	}
}

func TestFlushesOnRowsAgeAndSize(t *testing.T) {
	with(t, Config{Rows: 3, BlockBytes: 500}, nil, func(t *testing.T, d *Device, b *broker) {
		add(d, 1, 2, 3, 4)
		time.Sleep(59 * time.Second)
		add(d, 5)
		b.expect(t, "0 [1 2 3]")
		time.Sleep(time.Second)
		b.expect(t, "1 [4 5]")
		long := strings.Repeat("x", 100)
		add(d, long, long)
		b.expect(t, "2 ["+long+"]")
		if err := d.Add(long + long); err == nil || !strings.Contains(err.Error(), "limit is 500") {
			t.Errorf("got %v", err)
		}
	})
}

func TestHeldRowsGoWhenPulledOrOldOrClosed(t *testing.T) {
	with(t, Config{Rows: 1, Hold: 100 * time.Minute}, nil, func(t *testing.T, d *Device, b *broker) {
		add(d, 1, 2)
		b.expect(t, "0 []; 1 []")
		b.tell("pull/t", []uint64{d.boot + 1, 0})
		b.tell("pull/t", []uint64{d.boot, 1})
		b.tell("pull/t", []uint64{d.boot, 9})
		time.Sleep(89 * time.Minute)
		add(d, 3)
		b.expect(t, "1 [2]; 2 []")
		time.Sleep(time.Minute)
		b.expect(t, "0 [1]")
		must(0, d.Close(t.Context()))
		b.expect(t, "2 [3]")
		if err := d.Add(4); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestHints(t *testing.T) {
	complaints := 0
	with(t, Config{Hold: time.Hour, OnError: func(error) { complaints++ }}, nil, func(t *testing.T, d *Device, b *broker) {
		add(d, 31, 20)
		b.tell("hints/s", map[string]any{"ranges": map[string]any{"temp": []any{nil, 30}, "other": []any{1, 2}}, "later": 1})
		b.expect(t, "0 [31 20]")
		b.tell("hints/s", "nonsense")
		b.tell("pull/t", []int{1})
		add(d, 30, -99, 30.5, 32, nil, 29, 28)
		b.expect(t, "1 [30 -99 30.5]; 2 [32]; 3 [<nil> 29]")
		b.handlers["crocoedge/hints/s"](nil)
		add(d, 99)
		if b.expect(t, ""); complaints != 2 {
			t.Errorf("%d complaints", complaints)
		}
	})
}

func TestAnOutageFillsMemoryAndIsReported(t *testing.T) {
	down := func() (bool, error) { return false, errors.New("down") }
	with(t, Config{Rows: 1, MemoryBytes: 4000}, down, func(t *testing.T, d *Device, _ *broker) {
		added := 0
		for ; added < 100 && d.Add(added) == nil; added++ {
		}
		if err := d.Add(0); !errors.Is(err, ErrBacklog) || added < 10 {
			t.Fatalf("got %v after %d", err, added)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := d.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), fmt.Sprint(added, " readings")) {
			t.Errorf("got %v", err)
		}
	})
}

func TestEveryReadingArrivesOverAFlakyLink(t *testing.T) {
	r, link := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))
	flaky := func() (bool, error) {
		if link.IntN(4) == 0 {
			return link.IntN(2) == 0, errors.New("lost")
		}
		return true, nil
	}
	const readings, memory = 3000, 4000
	with(t, Config{Rows: 7, Hold: 24 * time.Hour, MemoryBytes: memory}, flaky, func(t *testing.T, d *Device, b *broker) {
		for i := range readings {
			add(d, i)
			if time.Sleep(time.Duration(r.IntN(20)) * time.Second); r.IntN(20) == 0 {
				b.tell("pull/t", []uint64{d.boot, uint64(i/7 - r.IntN(5))})
			}
		}
		if held := d.Pending(); held < 7 || held > memory/100*7 {
			t.Errorf("%d readings are held", held)
		}
		must(0, d.Close(t.Context()))
		wholes, seen, newest := map[uint64][]byte{}, map[any]int{}, uint64(0)
		for _, payload := range b.take() {
			block := must(clientpush.Parse(payload))
			if block.Seq > newest+1 {
				t.Fatalf("block %d came after %d", block.Seq, newest)
			}
			newest = max(newest, block.Seq)
			values, err := block.Columns[0].Values()
			if first, again := wholes[block.Seq]; err != nil || again && bytes.Equal(first, payload) {
				continue
			}
			wholes[block.Seq] = payload
			for _, v := range values {
				seen[v]++
			}
		}
		for i := range int64(readings) {
			if seen[i] != 1 {
				t.Fatalf("reading %d came %d times", i, seen[i])
			}
		}
	})
}

func TestBadConfigs(t *testing.T) {
	fields := []string{"v"}
	for _, c := range []Config{{Fields: fields}, {Topic: "a/+", Fields: fields}, {Topic: "a"}, {Topic: "a", Fields: fields, Hold: -1}} {
		if _, err := New(t.Context(), &broker{}, c); err == nil {
			t.Errorf("%+v passed", c)
		}
	}
}
