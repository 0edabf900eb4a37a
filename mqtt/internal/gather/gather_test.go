package gather

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"
)

func TestOnlySustainedTrafficWaits(t *testing.T) {
	const period = 10 * time.Millisecond
	p, now := Pace{Period: period}, time.Unix(1, 0)
	send := func(count int, gap time.Duration) {
		for range count {
			now = now.Add(gap)
			p.Arrived(now, 200)
		}
	}
	expect := func(when string, room, want int) {
		t.Helper()
		if until, got := p.Wait(room); got != want || got > 0 && until.Sub(now) > period {
			t.Errorf("%s: it waits %v for %d bytes, not %d", when, until.Sub(now), got, want)
		}
	}
	send(50, 50*time.Millisecond)
	expect("at 20 a second", 1000, 0)
	send(500, time.Microsecond)
	expect("in a lone burst", 1000, 0)
	send(1, time.Second)
	expect("after it", 1000, 0)
	send(100, 500*time.Microsecond)
	expect("at 2,000 a second", 1000, 32<<10)
	expect("with a small window", 20, 3000)
	expect("with the window nearly full", 2, 0)
	send(1, 2*period)
	expect("after a pause", 1000, 0)

	p = Pace{}
	send(100, time.Microsecond)
	expect("turned off", 1000, 0)
}

func connect(t *testing.T) (*Socket, net.Conn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return Wrap(near), far
}

func TestReadWaitsForEnoughOrItsTime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads are gathered only on Linux")
	}
	s, far := connect(t)
	_ = s.SetReadDeadline(time.Now().Add(time.Minute))
	send := func(pieces ...string) {
		go func() {
			for _, piece := range pieces {
				time.Sleep(5 * time.Millisecond)
				_, _ = io.WriteString(far, piece)
			}
		}()
	}
	expect := func(want string) {
		t.Helper()
		buffer := make([]byte, 64)
		if n, err := s.Read(buffer); string(buffer[:n]) != want {
			t.Fatalf("read %q, not %q: %v", buffer[:n], want, err)
		}
	}
	s.Defer(time.Now().Add(time.Hour), 6)
	send("ab", "cd", "ef")
	expect("abcdef")

	s.Defer(time.Now().Add(20*time.Millisecond), 1000)
	send("few")
	expect("few")

	// Nothing comes in time, so the mark must be lowered for what comes later.
	s.Defer(time.Now().Add(time.Millisecond), 1000)
	send("", "", "late")
	expect("late")

	s.Defer(time.Now().Add(time.Millisecond), 1000)
	_ = s.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := s.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a silent peer gave %v", err)
	}

	_ = s.SetReadDeadline(time.Time{})
	s.Defer(time.Now().Add(time.Hour), 1000)
	time.AfterFunc(5*time.Millisecond, func() { far.Close() })
	if _, err := s.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("a closed peer gave %v", err)
	}
}

func TestWriteOutlastsAFullBuffer(t *testing.T) {
	s, far := connect(t)
	sent := bytes.Repeat([]byte("0123456"), 1<<20)
	go func() {
		defer s.Close()
		_, _ = s.Write(sent[:3])
		_, _ = s.Write(sent[3:])
	}()
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d of %d bytes came, or they differ: %v", len(got), len(sent), err)
	}
}
