package mqtt

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/mqtt/internal/wire"
)

// hung only ends a test that would otherwise never finish.
const hung = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func fails(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

// agent plays the agent loop, and keeps all that it has taken.
type agent struct {
	*Link
	t         testing.TB
	last      Intake
	messages  []Message
	published []uint64
}

func start(t testing.TB, c Config) *agent {
	t.Helper()
	l, err := Open(c)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return &agent{Link: l, t: t}
}

func (a *agent) take() {
	a.last = a.Take()
	for _, m := range a.last.Messages {
		m.Payload = append([]byte(nil), m.Payload...)
		a.messages = append(a.messages, m)
	}
	a.published = append(a.published, a.last.Published...)
}

// until takes, only when Ready says so, until done.
func (a *agent) until(done func() bool) {
	a.t.Helper()
	for timeout := time.After(hung); !done(); a.take() {
		select {
		case <-a.Ready():
		case <-timeout:
			a.t.Fatalf("stuck after %d messages; subscribed %v, error %v", len(a.messages), a.last.Subscribed, a.last.Err)
		}
	}
}

func (a *agent) await(n int) {
	a.t.Helper()
	a.until(func() bool { return len(a.messages) >= n })
}

func (a *agent) awaitSubscribed() {
	a.t.Helper()
	a.until(func() bool { return a.last.Subscribed })
}

func (a *agent) awaitError() error {
	a.t.Helper()
	a.until(func() bool { return a.last.Err != nil })
	return a.last.Err
}

// drain commits whenever the link asks, until n messages are in.
func (a *agent) drain(n int) {
	a.t.Helper()
	a.until(func() bool {
		if a.last.Urgent {
			a.Ack()
		}
		return len(a.messages) >= n
	})
	a.Ack()
}

func (a *agent) payloads() string {
	var all []string
	for _, m := range a.messages {
		all = append(all, string(m.Payload))
	}
	return strings.Join(all, " ")
}

// peer is a scripted end of a connection: a broker or a device.
type peer struct {
	net.Conn
	t  testing.TB
	in *wire.Reader
	v5 bool
}

func newPeer(t testing.TB, conn net.Conn) *peer {
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(hung)))
	return &peer{Conn: conn, t: t, in: wire.NewReader(conn, 0)}
}

func (p *peer) write(b []byte) {
	p.t.Helper()
	_, err := p.Write(b)
	must(p.t, err)
}

func (p *peer) send(first byte, body ...byte) {
	p.t.Helper()
	p.write(append(wire.Header{First: first, Size: len(body)}.Append(nil), body...))
}

func publication(id uint16, topic, payload string) *wire.Publication {
	return &wire.Publication{ID: id, Message: Message{Topic: topic, Payload: []byte(payload), QoS: byte(min(id, 1))}}
}

func (p *peer) publish(m *wire.Publication) {
	p.t.Helper()
	if p.v5 && m.Properties == nil {
		m.Properties = []byte{0}
	}
	p.write(m.Append(nil))
}

func (p *peer) resend(id uint16, payload string) {
	p.t.Helper()
	m := publication(id, "t", payload)
	m.Dup = true
	p.publish(m)
}

func (p *peer) header(packetType byte) wire.Header {
	p.t.Helper()
	h, err := p.in.Header()
	must(p.t, err)
	if h.Type() != packetType {
		p.t.Fatalf("got a packet of type %d, want %d", h.Type(), packetType)
	}
	return h
}

func (p *peer) expect(packetType byte) []byte {
	p.t.Helper()
	body, err := p.in.Body(p.header(packetType))
	must(p.t, err)
	return append([]byte(nil), body...)
}

func (p *peer) expectAcks(packetType byte, ids ...uint16) {
	p.t.Helper()
	for _, id := range ids {
		equal(p.t, p.expect(packetType), []byte{byte(id >> 8), byte(id)})
	}
}

func (p *peer) expectPublication() wire.Publication {
	p.t.Helper()
	m, err := p.in.Publication(p.header(wire.Publish), p.v5, 1<<30)
	must(p.t, err)
	return m
}

// certificate writes a self-signed certificate for 127.0.0.1, good for either end and as its own CA.
func certificate(t testing.TB, dir, name string) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	form := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, form, form, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(dir, name+".crt"), filepath.Join(dir, name+".key")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certFile, keyFile
}
