package doctor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/crocoedge/crocoedge/internal/report"
)

// fakeBroker gives every client one answer to its login and one to each filter, and hands over what the client sent.
func fakeBroker(t *testing.T, login, grant byte) (url string, heard chan packets.ControlPacket) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	heard = make(chan packets.ControlPacket, 16)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for p, err := packets.ReadPacket(conn); err == nil; p, err = packets.ReadPacket(conn) {
				switch heard <- p; p.(type) {
				case *packets.ConnectPacket:
					_, _ = conn.Write([]byte{0x20, 2, 0, login})
				case *packets.SubscribePacket:
					_, _ = conn.Write([]byte{0x31, 4, 0, 1, 't', 'x', 0x90, 3, 0, 1, grant})
				}
			}
			conn.Close()
		}
	}()
	return "tcp://" + listener.Addr().String(), heard
}

// silentPort accepts connections in the kernel, and never answers.
func silentPort(t *testing.T) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	return listener
}

func TestBroker(t *testing.T) {
	for want, answers := range map[string][2]byte{
		"": {0, 1}, "broker failure…mqtt.password…check the user": {4, 1}, `broker failure…["s/+"]…access rules`: {0, 0x80}, "broker warning…QoS 0": {0, 0},
	} {
		url, _ := fakeBroker(t, answers[0], answers[1])
		newPatient(t, "mqtt.broker="+strings.Replace(url, "//", "//me:hunter2@", 1)).expect(want, "broker")
	}
	taken := silentPort(t).Addr().String()
	newPatient(t, "mqtt.broker=embedded://"+taken).expect("broker failure…already in use…stop what", "broker")
	p := newPatient(t, "mqtt.broker=tcp://"+taken)
	p.limit = 50 * time.Millisecond
	p.expect("broker failure…no answer in 50ms", "broker")
}

func TestBrokerIsLeftToTheAgent(t *testing.T) {
	url, heard := fakeBroker(t, 0, 1)
	p := newPatient(t, "mqtt.broker="+url, "outputs.cloud.url="+url)
	p.run().Outputs = map[string]report.OutputStatus{"cloud": {URL: url}}
	if p.expect(""); len(heard) > 0 {
		t.Fatalf("beside a running agent it sent %v", <-heard)
	}
	p.sight.Status.Outputs["cloud"] = report.OutputStatus{URL: url, LastError: "x509: certificate signed by unknown authority"}
	p.expect("outputs failure…cannot deliver…set ca_file")

	p.sight, p.Broker.ClientID, p.Broker.StateTopic = Sight{Filters: []string{"$share/agents/s/+"}}, "agent", "crocoedge/gw/state"
	p.expect("", "broker")
	if hello := (<-heard).(*packets.ConnectPacket); hello.ClientIdentifier == "agent" || !hello.CleanSession || hello.WillFlag {
		t.Errorf("it logged in with %v", hello)
	}
	if topics := (<-heard).(*packets.SubscribePacket).Topics; topics[0] != "s/+" {
		t.Errorf("it subscribed to %v", topics)
	}
	p.sight, p.Broker.Filters = Sight{}, nil
	p.expect("broker warning…no topic", "broker")
}

func TestWebUpstream(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || r.URL.Path != "/site/_doctor/probe.txt" || r.ContentLength <= 0 {
			t.Errorf("upstream got %s %s", r.Method, r.URL)
		}
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	newPatient(t, "upstream.url="+server.URL+"/site", "upstream.token=right").expect("")
	newPatient(t, "upstream.url="+server.URL+"/site", "upstream.token=hunter2").expect("upstream failure…401…upstream.token")

	silent := "upstream.url=http://" + silentPort(t).Addr().String()
	for want, hook := range map[string]string{"upstream failure…no answer": "board=generic", "upstream warning…modem may be off": `hooks.modem_on=["true"]`} {
		p := newPatient(t, silent, hook, strings.Replace(hook, "_on", "_off", 1))
		p.limit = 50 * time.Millisecond
		p.expect(want, "upstream")
	}
}

func TestOutputs(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	p := newPatient(t, "outputs.hook.url="+server.URL+"/hunter2")
	p.expect("outputs failure…hook…set ca_file", "outputs")
	p.Config.Outputs[0].CAFile = p.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	if p.expect("", "outputs"); requests.Load() > 0 {
		t.Error("the webhook was called")
	}
	url, _ := fakeBroker(t, 5, 1)
	newPatient(t, "outputs.cloud.url="+url).expect("outputs failure…outputs.cloud.password", "outputs")
}

// certificate returns one that is valid between two days, counted from noon, and its key.
func certificate(from, to int) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: noon.AddDate(0, 0, from), NotAfter: noon.AddDate(0, 0, to)}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private))), encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestCertificates(t *testing.T) {
	good, key := certificate(-1, 400)
	old, oldKey := certificate(-9, -1)
	early, earlyKey := certificate(1, 400)
	ending, endingKey := certificate(-1, 9)
	for _, c := range []struct{ want, ca, cert, key string }{
		{"", old + good, good, key},
		{"failure: mqtt.ca_file…expired", old, good, key},
		{"failure: mqtt.ca_file…no PEM", "", good, key},
		{"failure: mqtt.cert_file…expired at 2026-02-28", good, old, oldKey},
		{"failure: mqtt.cert_file…expired", good, good + old, key},
		{"failure…valid from…clock", good, early, earlyKey},
		{"warning…expires at 2026-03-10…renew", good, ending, endingKey},
		{"failure…does not go with", good, good, oldKey},
	} {
		p := newPatient(t)
		m := &p.Config.MQTT
		m.CAFile, m.CertFile, m.KeyFile = p.write("ca", c.ca), p.write("cert", c.cert), p.write("key", c.key)
		if p.expect(c.want, "certificates"); c.want == "" {
			must(0, os.Chmod(m.KeyFile, 0o644))
			p.expect("warning…every user…chmod o-r", "certificates")
			m.KeyFile += ".missing"
			p.expect("failure: mqtt.key_file…correct the path", "certificates")
		}
	}
}
