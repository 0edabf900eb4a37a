//go:build integration

package mqtt

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

type mosquitto struct {
	t                 *testing.T
	program, dir, url string
	port              string
	process           *exec.Cmd
}

func eachMosquitto(t *testing.T, test func(*testing.T, *mosquitto)) {
	for _, program := range filepath.SplitList(cmp.Or(os.Getenv("CROCOEDGE_TEST_MOSQUITTO"), "mosquitto")) {
		t.Run(program, func(t *testing.T) {
			m := &mosquitto{t: t, program: program, dir: t.TempDir(), port: freePort(t)}
			m.url = "tcp://127.0.0.1:" + m.port
			test(t, m)
		})
	}
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// shipped is what Debian's mosquitto.conf sets, with our snippet in its conf.d.
func (m *mosquitto) shipped() string {
	snippets, err := filepath.Abs("../boards/mosquitto")
	must(m.t, err)
	return "allow_anonymous true\npersistence true\npersistence_location " + m.dir + "/\ninclude_dir " + snippets + "\n"
}

func (m *mosquitto) start(settings string) {
	me, err := user.Current()
	must(m.t, err)
	conf, log := filepath.Join(m.dir, "mosquitto.conf"), filepath.Join(m.dir, "log")
	head := fmt.Sprintf("user %s\nlog_dest file %s\nlistener %s 127.0.0.1\n", me.Username, log, m.port)
	must(m.t, os.WriteFile(conf, []byte(head+settings), 0o600))
	must(m.t, os.WriteFile(log, nil, 0o600))
	m.process = exec.Command(m.program, "-c", conf)
	m.process.Stderr = m.t.Output()
	must(m.t, m.process.Start())
	m.t.Cleanup(m.stop)
	for deadline := time.Now().Add(hung); ; time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(log); strings.Contains(string(text), " running") {
			return
		} else if time.Now().After(deadline) {
			m.t.Fatalf("mosquitto did not start: %s", text)
		}
	}
}

func (m *mosquitto) stop() {
	if m.process != nil {
		_ = m.process.Process.Signal(syscall.SIGTERM)
		_ = m.process.Wait()
		m.process = nil
	}
}

func (m *mosquitto) config() Config {
	return Config{URL: m.url, ClientID: "gateway", Filters: []string{"t/#", "t/+"}, Inflight: 1000, Gather: 10 * time.Millisecond}
}

// send returns once the broker has all the messages.
func (m *mosquitto) send(count int, payload func(int) string) {
	a := start(m.t, Config{URL: m.url, ClientID: "sensor"})
	defer a.Close()
	next := 0
	a.until(func() bool {
		for next < count && a.Publish(uint64(next+1), "t/a", []byte(payload(next)), false) {
			next++
		}
		return len(a.published) == count
	})
}

// relay carries connections to the broker until it is told to cut them.
type relay struct {
	url   string
	mu    sync.Mutex
	conns []*net.TCPConn
}

func (m *mosquitto) relay() *relay {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(m.t, err)
	r := &relay{url: "tcp://" + l.Addr().String()}
	m.t.Cleanup(func() { l.Close(); r.cut() })
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", "127.0.0.1:"+m.port)
			if err != nil {
				near.Close()
				continue
			}
			r.mu.Lock()
			r.conns = append(r.conns, near.(*net.TCPConn), far.(*net.TCPConn))
			r.mu.Unlock()
			go func() { _, _ = io.Copy(far, near) }()
			go func() { _, _ = io.Copy(near, far); near.Close() }()
		}
	}()
	return r
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		_ = c.SetLinger(0)
		c.Close()
	}
	r.conns = nil
}

func TestMosquittoBacklogSurvivesCutsAndCrashes(t *testing.T) {
	const count = 150_000 // more than there are packet ids
	for name, payload := range map[string]func(int) string{"distinct": strconv.Itoa, "identical": func(int) string { return "ON" }} {
		t.Run(name, func(t *testing.T) {
			eachMosquitto(t, func(t *testing.T, m *mosquitto) {
				m.start(m.shipped())
				c, link := m.config(), m.relay()
				c.URL = link.url
				a := start(t, c)
				a.awaitSubscribed()
				a.Close()
				m.send(count, payload)
				m.send(1, func(int) string { return "end" })
				log := receiveWithFaults(t, c, link, []int{500, 3000, 9000, 20000, 110000, 145000})
				equal(t, len(log), count+1)
				for i := range count {
					equal(t, string(log[i].Payload), payload(i))
				}
			})
		})
	}
}

// receiveWithFaults reads up to "end". At each of the given counts it cuts the link, and by turns
// carries on, crashes before the commit, or crashes between the commit and Ack.
func receiveWithFaults(t *testing.T, c Config, link *relay, faults []int) (log []Message) {
	a, largest := start(t, c), 0
	ended := func(ms []Message) bool { return len(ms) > 0 && string(ms[len(ms)-1].Payload) == "end" }
	commit := func() {
		log, a.messages = append(log, a.messages...), nil
		c.Memo, _ = a.Memo()
		largest = max(largest, len(c.Memo))
	}
	for !ended(log) {
		a.last.Urgent = false
		a.until(func() bool { return a.last.Urgent || ended(a.messages) })
		if len(faults) == 0 || len(log) < faults[0] {
			commit()
			a.Ack()
			continue
		}
		link.cut()
		if faults = faults[1:]; len(faults)%3 == 2 {
			commit()
		}
		if len(faults)%3 != 0 {
			a.Close()
			a = start(t, c)
		}
	}
	t.Logf("largest memo: %d bytes", largest)
	return log
}

func TestMosquittoDefaultWindowIsLearned(t *testing.T) {
	eachMosquitto(t, func(t *testing.T, m *mosquitto) {
		m.start("allow_anonymous true\n")
		a := start(t, m.config())
		a.awaitSubscribed()
		m.send(900, strconv.Itoa)
		timed := 0
		for len(a.messages) < 900 {
			select {
			case <-a.Ready():
				if a.take(); a.last.Urgent {
					a.Ack()
				}
			case <-time.After(200 * time.Millisecond): // the commit interval
				a.Ack()
				if timed++; timed > 20 {
					t.Fatal("the stream still waits for the commit timer")
				}
			}
		}
		t.Logf("commits by timer: %d", timed)
	})
}

func TestMosquittoRestart(t *testing.T) {
	eachMosquitto(t, func(t *testing.T, m *mosquitto) {
		a := start(t, m.config())
		fails(t, a.awaitError(), "refused")
		a.Publish(1, "alert", nil, false)
		m.start(m.shipped())
		a.awaitSubscribed()
		m.send(3, strconv.Itoa)
		a.await(3)
		for _, settings := range []string{m.shipped(), "allow_anonymous true\n"} { // it remembers, then forgets
			m.stop()
			a.until(func() bool { return !a.last.Subscribed })
			m.start(settings)
			a.awaitSubscribed()
			n := len(a.messages)
			m.send(1, func(int) string { return "more" })
			a.await(n + 1)
		}
		equal(t, a.payloads(), "0 1 2 more more")
		equal(t, a.published, []uint64{1})
	})
}

func TestMosquittoOversizeAndChangedFilters(t *testing.T) {
	eachMosquitto(t, func(t *testing.T, m *mosquitto) {
		m.start(m.shipped())
		c := m.config()
		a := start(t, c)
		a.awaitSubscribed()
		m.send(1, func(int) string { return strings.Repeat("x", 5<<20) })
		a.drain(1)
		equal(t, a.messages[0].Oversize, 5<<20)
		c.Memo, _ = a.Memo()
		a.Close()
		c.Filters = []string{"u"}
		a = start(t, c)
		a.awaitSubscribed()
		a.Publish(1, "t/a", []byte("unwanted"), false)
		a.Publish(2, "u", []byte("wanted"), false)
		a.await(1)
		equal(t, a.payloads(), "wanted")
	})
}

func TestMosquittoPasswordsTLSAndWebsockets(t *testing.T) {
	eachMosquitto(t, func(t *testing.T, m *mosquitto) {
		serverCert, serverKey := certificate(t, m.dir, "server")
		cert, key := certificate(t, m.dir, "client")
		users, err := filepath.Abs("testdata/users")
		must(t, err)
		secure := fmt.Sprintf("certfile %s\nkeyfile %s\ncafile %s\n", serverCert, serverKey, cert)
		ssl := freePort(t)
		settings := "password_file " + users + "\nlistener " + ssl + " 127.0.0.1\nrequire_certificate true\n" + secure
		configs := []Config{{URL: m.url}, {URL: "ssl://127.0.0.1:" + ssl, CAFile: serverCert, CertFile: cert, KeyFile: key}}
		if hasWebsockets(t, m.program) {
			ws, wss := freePort(t), freePort(t)
			for _, port := range []string{ws, wss} {
				settings += "listener " + port + " 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n"
			}
			settings += secure
			configs = append(configs, Config{URL: "ws://127.0.0.1:" + ws + "/mqtt"}, Config{URL: "wss://127.0.0.1:" + wss, CAFile: serverCert})
		}
		m.start(settings)
		for i, c := range configs {
			t.Log(c.URL)
			c.ClientID, c.Username, c.Password, c.Filters = fmt.Sprint("c", i), "new", "wrong", []string{"t"}
			a := start(t, c)
			fails(t, a.awaitError(), "mqtt.password")
			a.Close()
			c.Password = "seven"
			a = start(t, c)
			a.Publish(1, "t", []byte("echo"), false)
			a.drain(1)
			equal(t, a.payloads(), "echo")
			a.Close()
		}
		configs[1].ClientID, configs[1].CertFile, configs[1].KeyFile = "nameless", "", ""
		fails(t, start(t, configs[1]).awaitError(), "ssl://")
	})
}

func hasWebsockets(t *testing.T, program string) bool {
	path, err := exec.LookPath(program)
	must(t, err)
	binary, err := os.ReadFile(path)
	must(t, err)
	return !strings.Contains(string(binary), "Websockets support not available")
}

func TestMosquittoClientsUseTheEmbeddedBroker(t *testing.T) {
	a := start(t, embeddedConfig())
	_, port, _ := net.SplitHostPort(a.Addr())
	for _, version := range []string{"mqttv311", "mqttv5"} {
		for _, qos := range []string{"1", "2"} {
			common := []string{"-h", "127.0.0.1", "-p", port, "-V", version, "-q", qos}
			a.Publish(1, "t/ready", []byte("ready"), true)
			sub := exec.Command("mosquitto_sub", append(common, "-t", "t/#", "-C", "101", "-W", "30")...)
			out, err := sub.StdoutPipe()
			must(t, err)
			must(t, sub.Start())
			_, err = io.ReadFull(out, make([]byte, len("ready\n")))
			must(t, err)
			pub := exec.Command("mosquitto_pub", append(common, "-t", "t/a", "-l")...)
			lines := strings.Repeat("reading\n", 100)
			pub.Stdin, a.messages = strings.NewReader(lines), nil
			must(t, pub.Start())
			a.until(func() bool { a.Ack(); return len(a.messages) == 100 })
			must(t, pub.Wait())
			got, err := io.ReadAll(out)
			must(t, err)
			must(t, sub.Wait())
			equal(t, string(got), lines)
		}
	}
}
