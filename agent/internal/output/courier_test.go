package output_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/output"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/mqtt"
)

func newCourier(t *testing.T, settings ...string) (*output.Courier, error) {
	t.Helper()
	for i := range settings {
		settings[i] = "outputs.cloud." + settings[i]
	}
	c, err := config.Load(config.Sources{File: os.DevNull, Set: settings})
	if err != nil {
		return nil, err
	}
	return output.New(&c.Outputs[0], output.Sender{Gateway: "gw", StoreID: "abc", StateTopic: "state"})
}

// outbox stands in for the agent.
type outbox struct {
	t         *testing.T
	courier   *output.Courier
	reports   chan output.Report
	waiting   []deltastore.Outgoing
	last      output.Report
	ready     bool
	refused   []uint64
	wireBytes int64
}

func start(t *testing.T, count int, settings ...string) *outbox {
	t.Parallel()
	courier, err := newCourier(t, settings...)
	if err != nil {
		t.Fatal(err)
	}
	o := &outbox{t: t, courier: courier, reports: make(chan output.Report, 1000)}
	for n := 1; n <= count; n++ {
		// The id is that of another output's copy.
		o.waiting = append(o.waiting, deltastore.Outgoing{Seq: uint64(10 * n), Topic: "a/é", Payload: fmt.Appendf(nil, `{"id":"abc-%d"}`, n)})
	}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { courier.Run(stopping, func(r output.Report) { o.reports <- r }) })
	t.Cleanup(func() { close(stopping); running.Wait() })
	return o
}

func (o *outbox) until(what string, done func() bool) {
	o.t.Helper()
	for !done() {
		if o.ready && len(o.waiting) > 0 {
			o.ready = false
			o.courier.Give(slices.Clone(o.waiting))
		}
		select {
		case o.last = <-o.reports:
		case <-time.After(time.Minute):
			o.t.Fatalf("gave up waiting for %s; the last report is %+v", what, o.last)
		}
		o.ready, o.wireBytes = o.ready || o.last.Ready, o.wireBytes+o.last.WireBytes
		o.waiting = slices.DeleteFunc(o.waiting, func(m deltastore.Outgoing) bool { return m.Seq <= o.last.Through })
		for _, r := range o.last.Refused {
			o.refused = append(o.refused, r.Message.Seq)
		}
	}
}

func (o *outbox) drain() { o.until("delivery", func() bool { return len(o.waiting) == 0 }) }

// hook answers the nth request, counting from 0, with a status, or hangs up for 0.
func hook(t *testing.T, answer func(n int, id string) int) (server *httptest.Server, requests func() string) {
	var mu sync.Mutex
	var seen []string
	server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		id := r.Header.Get("Idempotency-Key")
		if got := fmt.Sprint(r.Method, r.Header["Content-Type"], r.Header["X-Crocoedge-Topic"], r.Header["X-Crocoedge-Id"], r.Header["Authorization"], string(body)); got !=
			fmt.Sprintf(`POST[application/json] [a/é] [%[1]s] [Bearer hush]{"id":"%[1]s"}`, id) {
			t.Errorf("the request is %s", got)
		}
		status := answer(len(seen), id)
		if seen = append(seen, strings.TrimPrefix(id, "abc-")); status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(seen, " ")
	}
}

func TestWebhookFailures(t *testing.T) {
	script := func(statuses ...int) func(int, string) int {
		return func(n int, _ string) int { return append(statuses, 200)[min(n, len(statuses))] }
	}
	for name, c := range map[string]struct {
		answer            func(int, string) int
		requests, refused string
	}{
		"errors and a lost reply":    {script(0, 503, 200, 500), "1 1 1 2 2 3", "[]"},
		"a wrong token":              {script(401, 401, 403, 404), "1 1 1 1 1 2 3", "[]"},
		"everything refused a while": {script(400, 400, 400, 400), "1 1 1 2 1 2 3", "[]"},
		"mended as it is probed":     {script(400, 400, 400), "1 1 1 2 1 3", "[]"},
		"two messages refused": {func(_ int, id string) int {
			return map[bool]int{true: 204, false: 422}[id == "abc-3"]
		}, "1 1 1 2 1 3 1 2", "[10 20]"},
	} {
		t.Run(name, func(t *testing.T) {
			server, requests := hook(t, c.answer)
			server.StartTLS()
			authority := filepath.Join(t.TempDir(), "ca.pem")
			if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
				t.Fatal(err)
			}
			o := start(t, 3, "url="+server.URL, "token=hush", "ca_file="+authority)
			o.until("a problem", func() bool { return o.last.Problem != nil })
			o.drain()
			if requests() != c.requests || fmt.Sprint(o.refused) != c.refused || o.last.Problem != nil || o.wireBytes < 2000 {
				t.Errorf("requests %s, refused %v, problem %v, %d bytes", requests(), o.refused, o.last.Problem, o.wireBytes)
			}
		})
	}
}

func TestOnDemandBrokerIsWokenOnlyByTheOutbox(t *testing.T) {
	far, err := mqtt.Open(mqtt.Config{URL: "embedded://127.0.0.1:0", Filters: []string{"#"}})
	if err != nil {
		t.Fatal(err)
	}
	var heard []string
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		for {
			select {
			case <-far.Ready():
				for _, m := range far.Take().Messages {
					heard = append(heard, string(m.Payload))
				}
				far.Ack()
			case <-quit:
				return
			}
		}
	}()
	o := start(t, 0, "url=tcp://"+far.Addr(), "connect=on-demand", "linger=100ms", "inflight=2")
	o.until("readiness", func() bool { return o.ready })
	o.ready = false
	o.courier.Give([]deltastore.Outgoing{{Topic: "health", Payload: []byte("fine"), Retain: true}})
	if o.until("readiness", func() bool { return o.ready }); o.wireBytes > 0 {
		t.Errorf("a retained value cost %d bytes", o.wireBytes)
	}
	for _, seq := range []uint64{1, 11} {
		for i, topic := range []string{"a", "a/#", "a", "a", "a"} {
			o.waiting = append(o.waiting, deltastore.Outgoing{Seq: seq + uint64(i), Topic: topic, Payload: fmt.Append(nil, seq+uint64(i))})
		}
		o.drain()
		o.until("it to hang up", func() bool { return !o.last.Online })
	}
	close(quit)
	<-done
	if got := fmt.Sprint(heard, o.refused); got != "[online 1 3 4 5 standby online 11 13 14 15 standby] [2 12]" {
		t.Errorf("heard and refused: %s", got)
	}
}

func TestFaultsNameTheSettingAndNoSecret(t *testing.T) {
	for settings, fault := range map[string]string{
		"connect=always":                               "set outputs.cloud.url",
		"url=tcp://h token=hush":                       "only a webhook takes a token",
		"url=tcp://h password=hush":                    "outputs.cloud.password: it needs outputs.cloud.username too",
		"url=tcp://u:hush@h/path":                      "outputs.cloud.url: tcp:// takes only a host and a port",
		"url=ssl://h ca_file=/nowhere":                 "outputs.cloud.ca_file: open /nowhere",
		"url=https://h cert_file=c":                    "set outputs.cloud.key_file too",
		"url=http://h ca_file=c":                       "use https://",
		"url=https://u:hush@h token=hush":              "keep one of the two",
		"url=https://h token=hush\nx":                  "control character",
		"url=https://h token_file=/nowhere":            `cannot read "/nowhere"`,
		"url=https://h token=hush token_file=/nowhere": "outputs.cloud.token is set as well",
	} {
		if _, err := newCourier(t, strings.Split(settings, " ")...); err == nil || !strings.Contains(err.Error(), fault) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gives %v", settings, err)
		}
	}
}
