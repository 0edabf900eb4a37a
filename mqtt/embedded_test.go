package mqtt

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

func embeddedConfig() Config {
	return Config{URL: "embedded://127.0.0.1:0", Filters: []string{"t/#", "t/+"}}
}

func text(s string) string { return string([]byte{byte(len(s) >> 8), byte(len(s))}) + s }

// dialDevice connects; hello is the CONNECT from its protocol level on.
func dialDevice(a *agent, hello string) *peer {
	a.t.Helper()
	conn, err := net.Dial("tcp", a.Addr())
	must(a.t, err)
	p := newPeer(a.t, conn)
	p.v5 = hello[0] == 5
	p.send(wire.Connect<<4, []byte(text("MQTT")+hello)...)
	equal(a.t, p.expect(wire.Connack)[1], 0)
	return p
}

func device3(a *agent, id string) *peer { return dialDevice(a, "\x04\x00\x00\x00"+text(id)) }

// device5 asks for a Receive Maximum of 2.
func device5(a *agent, id string) *peer {
	return dialDevice(a, "\x05\x02\x00\x00\x03\x21\x00\x02"+text(id))
}

func (p *peer) subscribe(filter string, options byte) {
	body := "\x00\x01"
	if p.v5 {
		body += "\x00"
	}
	p.send(wire.Subscribe<<4|2, append([]byte(body+text(filter)), options)...)
	p.expect(wire.Suback)
}

// ping shows that the broker has read all that was sent, and has sent nothing else.
func (p *peer) ping() {
	p.t.Helper()
	p.send(wire.Pingreq << 4)
	p.expect(wire.Pingresp)
}

func TestEmbeddedAcknowledgesInOrderAfterAck(t *testing.T) {
	for _, dial := range []func(*agent, string) *peer{device3, device5} {
		c := embeddedConfig()
		c.Inflight, c.MaxMessageBytes = 4, 10
		a := start(t, c)
		d := dial(a, "d")
		d.publish(publication(1, "other", "at once"))
		d.expectAcks(wire.Puback, 1)
		retained := publication(2, "t/a", "live")
		retained.Retained = true
		d.publish(retained)
		d.publish(publication(3, "other", "in turn"))
		d.publish(publication(4, "t/b", strings.Repeat("x", 3<<20)))
		d.ping()
		a.await(2)
		equal(t, a.messages, []Message{{Topic: "t/a", Payload: []byte("live"), QoS: 1}, {Topic: "t/b", QoS: 1, Oversize: 3 << 20}})
		if w := a.last.CommitWithin; a.last.Urgent || w <= 0 || w > 50*time.Millisecond {
			t.Fatalf("urgent %v, commit within %v", a.last.Urgent, w)
		}
		d.publish(publication(5, "t/a", ""))
		a.await(3)
		equal(t, a.last.Urgent, true)
		a.Ack()
		equal(t, a.Take().CommitWithin, 0)
		must(t, a.Close())
		d.expectAcks(wire.Puback, 2, 3, 4, 5)
	}
}

func TestEmbeddedTakesQoS2OnceAcrossAReconnect(t *testing.T) {
	a := start(t, embeddedConfig())
	d := device3(a, "d")
	m := publication(1, "t/a", "once")
	m.QoS = 2
	d.publish(m)
	a.await(1)
	d.Close()
	d, m.Dup = device3(a, "d"), true
	d.publish(m)
	d.ping()
	a.Ack()
	d.expectAcks(wire.Pubrec, 1)
	d.send(wire.Pubrel<<4|2, 0, 1)
	d.expectAcks(wire.Pubcomp, 1)
	m.Payload = []byte("next")
	d.publish(m)
	a.await(2)
	equal(t, a.payloads(), "once next")
}

func TestEmbeddedServesSubscribersAndKeepsOurPublicationsFromUs(t *testing.T) {
	a := start(t, embeddedConfig())
	a.Publish(1, "t/state", []byte("kept"), true)
	subscribers := []*peer{device3(a, "s3"), device5(a, "s5")}
	for _, s := range subscribers {
		s.subscribe("t/#", 1)
		m := s.expectPublication()
		equal(t, m.Message, Message{Topic: "t/state", Payload: []byte("kept"), QoS: 1, Retained: true})
	}
	d := device5(a, "d")
	const noLocal, contentType = 4, "\x04\x03\x00\x01j"
	d.subscribe("t/a", noLocal)
	for i := range uint16(20) {
		m := publication(i+1, "t/a", fmt.Sprint(i))
		m.Properties = []byte(contentType)
		d.publish(m)
	}
	d.ping()
	for _, s := range subscribers {
		for i := range 20 {
			m := s.expectPublication()
			equal(t, []any{string(m.Payload), m.QoS, string(m.Properties) == contentType}, []any{fmt.Sprint(i), byte(1), s.v5})
			s.write(wire.AppendAck(nil, wire.Puback, m.ID))
		}
	}
	a.Publish(2, "t/alert", []byte("last"), false)
	must(t, a.Close())
	equal(t, subscribers[0].expectPublication().Topic, "t/alert")
	a.take()
	equal(t, len(a.messages), 20)
	equal(t, a.published, []uint64{1, 2})
}

func TestEmbeddedHandsOverWills(t *testing.T) {
	a := start(t, embeddedConfig())
	dialDevice(a, "\x04\x06\x00\x00"+text("d")+text("t/will")+text("gone")).Close()
	a.await(1)
	equal(t, a.payloads(), "gone")
}

func TestEmbeddedLosesNothingToAFloodOrAStuckSubscriber(t *testing.T) {
	a := start(t, embeddedConfig())
	device3(a, "stuck").subscribe("#", 0)
	d := device3(a, "d")
	const count = 10000
	var flood []byte
	for range count {
		flood = publication(0, "t/a", strings.Repeat("x", 2045)).Append(flood)
	}
	go func() { _, _ = d.Write(flood) }()
	a.until(func() bool { return a.last.Urgent })
	equal(t, len(a.messages), 128)
	a.drain(count)
	equal(t, a.Publish(1, "alert", nil, false), true)
}

func TestEmbeddedHangsUpOnBadPackets(t *testing.T) {
	a := start(t, embeddedConfig())
	for _, packet := range []string{"\x30\x06\x00\x03t/#\x00", "\x30\x06\x00\x03t/\xff\x00", "\x30\x06\x00\x03t/a\x09", "\x82\xff\xff\xff\x7f", "\x62\x00"} {
		d := device5(a, "d")
		d.write([]byte(packet))
		if _, err := d.in.Header(); err == nil {
			t.Fatalf("%q was answered", packet)
		}
	}
	conn, err := net.Dial("tcp", a.Addr())
	must(t, err)
	early := newPeer(t, conn)
	early.publish(publication(0, "t/a", "before CONNECT"))
	_, err = early.in.Header()
	fails(t, err, "EOF")
	equal(t, len(a.Take().Messages), 0)
}

func TestEmbeddedPasswords(t *testing.T) {
	for _, anonymous := range []bool{false, true} {
		c := embeddedConfig()
		c.PasswordFile, c.AllowAnonymous = "testdata/users", anonymous
		a := start(t, c)
		for login, ok := range map[string]bool{"new:seven": true, "old:six": true, "new:six": false, "old:": false, "who:six": false, ":": anonymous} {
			name, password, _ := strings.Cut(login, ":")
			client := start(t, Config{URL: "tcp://" + a.Addr(), ClientID: login, Username: name, Password: password})
			client.until(func() bool { return client.last.Subscribed || client.last.Err != nil })
			if client.Close(); client.last.Subscribed != ok {
				t.Errorf("%s: admitted %v, want %v", login, !ok, ok)
			}
		}
	}
}

func TestEmbeddedTLSAndClientCertificates(t *testing.T) {
	c, dir := embeddedConfig(), t.TempDir()
	c.CertFile, c.KeyFile = certificate(t, dir, "server")
	cert, key := certificate(t, dir, "client")
	c.CAFile = cert
	a := start(t, c)
	good := Config{URL: "ssl://" + a.Addr(), ClientID: "d", CAFile: c.CertFile, CertFile: cert, KeyFile: key}
	nameless, distrustful := good, good
	nameless.CertFile, nameless.KeyFile, distrustful.CAFile = "", "", cert
	for _, bad := range []Config{nameless, distrustful} {
		d := start(t, bad)
		fails(t, d.awaitError(), "certificate")
		d.Close()
	}
	d := start(t, good)
	d.Publish(1, "t/a", []byte("secret"), false)
	a.await(1)
	a.Ack()
	d.until(func() bool { return len(d.published) == 1 })
}

func TestEmbeddedPortInUse(t *testing.T) {
	a := start(t, embeddedConfig())
	_, err := Open(Config{URL: "embedded://" + a.Addr()})
	fails(t, err, "mqtt.broker=tcp://"+a.Addr())
}
