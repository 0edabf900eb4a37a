package mqtt

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

type mockBroker struct {
	t        testing.TB
	listener *net.TCPListener
	config   Config
}

func newMock(t testing.TB) *mockBroker {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	must(t, listener.SetDeadline(time.Now().Add(hung)))
	return &mockBroker{t, listener, Config{URL: "tcp://" + listener.Addr().String(), ClientID: "gw", Filters: []string{"t"}}}
}

func (b *mockBroker) greet(present, code byte) *peer {
	b.t.Helper()
	conn, err := b.listener.Accept()
	must(b.t, err)
	p := newPeer(b.t, conn)
	if cleanSession := p.expect(wire.Connect)[7] & 2; cleanSession != 0 {
		b.t.Fatal("the session is not persistent")
	}
	p.send(wire.Connack<<4, present, code)
	return p
}

func (p *peer) grant(codes ...byte) (request string) {
	p.t.Helper()
	body := p.expect(wire.Subscribe)
	p.send(wire.Suback<<4, append(body[:2:2], codes...)...)
	return string(body[2:])
}

func (b *mockBroker) accept(present byte) *peer {
	b.t.Helper()
	p := b.greet(present, 0)
	p.grant(1)
	return p
}

// expectNothing shows that the link has sent nothing ahead of a publication made now.
func (p *peer) expectNothing(a *agent) {
	p.t.Helper()
	a.Publish(uint64(len(a.published)+1), "probe", nil, false)
	p.write(wire.AppendAck(nil, wire.Puback, p.expectPublication().ID))
	n := len(a.published)
	a.until(func() bool { return len(a.published) > n })
}

func TestAcknowledgesOnlyWhatWasTakenAndOnlyAfterAck(t *testing.T) {
	b := newMock(t)
	b.config.Inflight = 3
	a := start(t, b.config)
	p := b.greet(1, 0)
	p.publish(publication(7, "t", "early")) // before the subscription is granted
	p.grant(1)
	p.publish(publication(8, "unmatched", ""))
	a.await(2)
	p.expectNothing(a)
	equal(t, a.last.Urgent, false)
	p.publish(publication(9, "t", "x"))
	a.await(3)
	equal(t, a.last.Urgent, true)
	p.publish(publication(10, "t", "untaken"))
	a.Ack()
	p.expectAcks(wire.Puback, 7, 8, 9)
	p.expectNothing(a) // not even a ping
	equal(t, a.last.Urgent, false)
}

func TestRedeliveryAfterReconnectIsDroppedButAcknowledgedOnlyAfterAck(t *testing.T) {
	b := newMock(t)
	a := start(t, b.config)
	p := b.accept(0)
	p.publish(publication(1, "t", "ON"))
	p.publish(publication(2, "t", "ON"))
	a.await(2)
	p.Close()
	p = b.accept(1)
	for id := range uint16(3) {
		p.resend(id+1, "ON")
	}
	p.expectNothing(a)
	equal(t, a.payloads(), "ON ON ON")
	a.Ack()
	p.expectAcks(wire.Puback, 1, 2, 3)
}

func TestMemoCarriesIdentitiesAcrossARestart(t *testing.T) {
	for present, want := range []string{"b c", "c"} {
		b := newMock(t)
		a := start(t, b.config)
		p := b.accept(0)
		p.publish(publication(1, "t", "a"))
		p.publish(publication(2, "t", "b"))
		a.await(2)
		p.publish(publication(3, "t", "c")) // arrives, but is never taken
		<-a.Ready()
		b.config.Memo, _ = a.Memo()
		if _, changed := a.Memo(); changed {
			t.Fatal("the memo changed by itself")
		}
		go p.hangUpOnDisconnect()
		a.Close()

		a = start(t, b.config)
		p = b.accept(byte(present))
		p.resend(2, "b")
		p.resend(3, "c")
		p.publish(publication(0, "t", "end"))
		a.until(func() bool { return strings.HasSuffix(a.payloads(), "end") })
		equal(t, a.payloads(), want+" end")
		a.Ack()
		p.expectAcks(wire.Puback, 2, 3)
	}
}

func (p *peer) hangUpOnDisconnect() {
	defer p.Close()
	for {
		h, err := p.in.Header()
		if err != nil || h.Type() == wire.Disconnect {
			return
		}
		_, _ = p.in.Body(h)
	}
}

func TestOldAcknowledgementsAreNotSentOnANewConnection(t *testing.T) {
	b := newMock(t)
	a := start(t, b.config)
	p := b.accept(0)
	p.publish(publication(1, "t", "a"))
	a.await(1)
	p.Close()
	p = b.accept(0) // the broker has lost its state, and is asked to subscribe again
	a.Ack()
	p.expectNothing(a)
}

func TestReusedIDWithTheSamePayloadIsKept(t *testing.T) {
	b := newMock(t)
	a := start(t, b.config)
	p := b.accept(0)
	for n := 1; n <= 2; n++ {
		p.publish(publication(1, "t", "ON"))
		a.await(n)
		a.Ack()
		p.expectAcks(wire.Puback, 1)
	}
	p.expect(wire.Pingreq)
	p.Close() // the answer, and a third ON, are lost
	b.accept(1).resend(1, "ON")
	a.await(3)
}

func TestOversizeIsSkippedAndAcknowledged(t *testing.T) {
	b := newMock(t)
	b.config.MaxMessageBytes = 5
	a := start(t, b.config)
	p := b.accept(0)
	p.publish(publication(1, "t", strings.Repeat("x", 3<<20)))
	kept := publication(2, "t", "12345")
	kept.Retained = true
	p.publish(kept)
	a.await(2)
	equal(t, a.messages, []Message{{Topic: "t", QoS: 1, Oversize: 3 << 20}, kept.Message})
	a.Ack()
	p.expectAcks(wire.Puback, 1, 2)
}

func TestRefusedSubscriptionIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	b := newMock(t)
	a := start(t, b.config)
	p := b.greet(0, 0)
	p.grant(0x80)
	fails(t, a.awaitError(), `refused the subscription to ["t"]`)
	equal(t, a.last.Subscribed, false)
	p.grant(1)
	a.awaitSubscribed()
	must(t, a.last.Err)
}

func TestSubscribesToACoverAndDropsOldFilters(t *testing.T) {
	b := newMock(t)
	a := start(t, b.config)
	go b.accept(0).hangUpOnDisconnect()
	a.awaitSubscribed()
	b.config.Memo, _ = a.Memo()
	a.Close()

	b.config.Filters = []string{"a/+/c", "a/b/+", "a/b/c"}
	a = start(t, b.config)
	p := b.greet(1, 0)
	equal(t, p.grant(1), "\x00\x05a/+/+\x01")
	request := p.expect(wire.Unsubscribe)
	equal(t, string(request[2:]), "\x00\x01t")
	before, _ := a.Memo()
	p.send(wire.Unsuback<<4, request[:2]...)
	p.expectNothing(a)
	after, changed := a.Memo()
	equal(t, []bool{bytes.Contains(before, []byte("\x01t")), bytes.Contains(after, []byte("\x01t")), changed}, []bool{true, false, true})
}

func TestFloodIsBoundedAndKeepAlivesAndPublicationsGoOn(t *testing.T) {
	t.Parallel()
	for _, flood := range []struct{ count, size, bound int }{{20000, 10, 4096}, {100, 100 << 10, 3}} {
		b := newMock(t)
		b.config.KeepAlive, b.config.Inflight = time.Second, 1000
		a := start(t, b.config)
		p := b.accept(0)
		var backlog []byte
		for range flood.count {
			backlog = publication(0, "t", strings.Repeat("x", flood.size)).Append(backlog)
		}
		written := make(chan error, 1)
		go func() { _, err := p.Write(backlog); written <- err }()
		a.until(func() bool { return a.last.Urgent })
		p.expect(wire.Pingreq)
		a.Publish(1, "alert", nil, false)
		id := p.expectPublication().ID
		a.take()
		equal(t, len(a.messages), flood.bound)
		a.drain(flood.count)
		must(t, <-written)
		p.write(wire.AppendAck(nil, wire.Puback, id))
		a.until(func() bool { return len(a.published) == 1 })
		p.Close()
	}
}

func TestReconnectsBeforeUnconfirmedIDsWrap(t *testing.T) {
	const count, held = 61000, 60000
	b := newMock(t)
	b.config.Inflight = 1000
	a := start(t, b.config)
	flood := func(p *peer, first uint16) {
		var backlog []byte
		for id := first; id <= count; id++ {
			m := publication(id, "t", "ON")
			m.Dup = first > 1
			backlog = m.Append(backlog)
		}
		go func() { _, _ = p.Write(backlog) }()
		go p.hangUpOnDisconnect() // pings go unanswered
	}
	flood(b.accept(0), 1)
	a.drain(held)
	flood(b.accept(1), 30000)
	a.drain(count)
	a.Close()
	a.take()
	equal(t, len(a.messages), count)
}

func TestSilentBrokerIsAbandoned(t *testing.T) {
	t.Parallel()
	b := newMock(t)
	b.config.KeepAlive = time.Second
	a := start(t, b.config)
	b.accept(0)
	fails(t, a.awaitError(), "no answer")
	b.accept(1)
	a.awaitSubscribed()
}

func TestPublicationsAreBoundedResentAndConfirmedInOrder(t *testing.T) {
	b := newMock(t)
	a := start(t, b.config)
	var want []uint64
	a.Publish(1, "good", []byte("first"), true)
	a.Publish(2, "bad/#", nil, false)
	for want = []uint64{1, 2}; a.Publish(uint64(len(want)+1), "good", nil, false); {
		want = append(want, uint64(len(want)+1))
	}
	equal(t, len(want), 1024)
	p := b.accept(0)
	equal(t, p.expectPublication().Dup, false)
	p.Close()

	p = b.accept(1)
	first := p.expectPublication()
	equal(t, []any{string(first.Payload), first.Retained, first.Dup, first.QoS}, []any{"first", true, true, byte(1)})
	var acks []byte
	for range len(want) - 2 {
		acks = wire.AppendAck(acks, wire.Puback, p.expectPublication().ID)
	}
	closed := make(chan error)
	go func() { closed <- a.Close() }()
	p.write(wire.AppendAck(acks, wire.Puback, first.ID))
	p.expect(wire.Disconnect)
	p.Close()
	must(t, <-closed)
	a.take()
	equal(t, a.published, want)
}

func TestFailuresAreExplainedOnceAndWithoutSecrets(t *testing.T) {
	b := newMock(t)
	var log bytes.Buffer
	b.config.URL = "tcp://me:hunter2@" + b.listener.Addr().String()
	b.config.Log = slog.New(slog.NewTextHandler(&log, nil))
	a := start(t, b.config)
	for range 3 {
		b.greet(0, 5)
	}
	fails(t, a.awaitError(), "mqtt.password")
	a.Close()
	if all := log.String() + a.last.Err.Error() + a.Addr(); strings.Contains(all, "hunter2") || strings.Count(all, "\n") != 1 {
		t.Fatal(all)
	}
}

func TestMalformedPacketsEndOnlyTheConnection(t *testing.T) {
	for _, packet := range []string{
		"\x32\x03\x00\x09t", "\x36\x05\x00\x01t\x00\x01", "\x32\x05\x00\x01t\x00\x00", "\x30\xff\xff\xff\xff\x01",
		"\x40\x00", "\x90\xff\xff\xff\x7f", "\x90\x02\xff\xfe", "\x10\x02ab",
	} {
		b := newMock(t)
		a := start(t, b.config)
		b.greet(0, 0).write([]byte(packet))
		fails(t, a.awaitError(), "malformed")
		a.Close()
	}
}

// BenchmarkReceive takes one message from socket to acknowledgement, in windows of 1,000.
// The mock broker's work is included.
func BenchmarkReceive(b *testing.B) {
	const window = 1000
	broker := newMock(b)
	broker.config.Inflight = window
	a := start(b, broker.config)
	p := broker.accept(0)
	m := publication(1, "t", `{"ts":1700000000,"temperature":21.5,"humidity":40}`)
	var batch []byte
	b.ReportAllocs()
	b.ResetTimer()
	for n := 0; n < b.N; n += window {
		for range window {
			m.ID = m.ID%65535 + 1
			batch = m.Append(batch)
		}
		p.write(batch)
		for taken := 0; taken < window; taken += len(a.Take().Messages) {
			<-a.Ready()
		}
		a.Memo()
		a.Ack()
		const acksAndPing = 4*window + 2
		_, err := io.ReadFull(p.Conn, batch[:acksAndPing])
		must(b, err)
		batch = append(batch[:0], wire.Pingresp<<4, 0)
	}
	b.StopTimer()
	p.Close()
}
