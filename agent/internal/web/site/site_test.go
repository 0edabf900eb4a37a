package site

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/metrics"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// echo answers a query with its text and freshness. One that says "slow" waits to be cancelled.
type echo struct {
	notRecording     string
	stuck            chan struct{}
	waiting          atomic.Int32
	began, cancelled chan struct{}
}

func (e *echo) Query(ctx context.Context, s sql.Statement, freshness core.Freshness) (*report.Result, error) {
	if strings.Contains(s.Text, "slow") {
		e.began <- struct{}{}
		<-ctx.Done()
		e.cancelled <- struct{}{}
		return nil, context.Cause(ctx)
	}
	columns := row.Schema{{Name: "asked", Type: row.Text}}
	result := &report.Result{Columns: columns, Rows: row.NewBatch(columns), Exact: true, Warnings: []string{"mind"}}
	result.Rows.AppendRow([]row.Value{row.TextValue(fmt.Sprint(s.Text, " fresh=", freshness != core.Stale))}, 1)
	return result, nil
}

func (e *echo) Status(context.Context) (*report.Status, error) {
	return &report.Status{Upstream: report.Upstream{URL: "https://u:secret@up.test"}}, nil
}

func (e *echo) Metrics(ctx context.Context) (*metrics.Sample, error) {
	status, err := e.Status(ctx)
	return &metrics.Sample{Status: status}, err
}

func (e *echo) Overview(context.Context) (*report.Overview, error) { panic("a fault of ours") }

func (e *echo) NotRecording(context.Context) (string, error) {
	if e.stuck != nil {
		e.waiting.Add(1)
		<-e.stuck
	}
	return e.notRecording, nil
}

type fixture struct {
	*Server
	t *testing.T
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startSite(t *testing.T, settings config.HTTP, service Service, adjust ...func(*limits)) fixture {
	l := usualLimits
	for _, f := range adjust {
		f(&l)
	}
	settings.Listen = "127.0.0.1:0"
	s := must(serve(settings, service, slog.New(slog.DiscardHandler), l))
	t.Cleanup(func() { _ = s.Close() })
	return fixture{s, t}
}

func (f fixture) dial() net.Conn {
	conn := must(net.Dial("tcp", f.listener.Addr().String()))
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	f.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func wire(line, body string, headers ...string) string {
	if !strings.Contains(strings.Join(headers, ""), "Host: ") {
		headers = append(headers, "Host: localhost:8080")
	}
	return fmt.Sprintf("%s HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", line, strings.Join(headers, "\r\n"), len(body), body)
}

func (f fixture) expectOn(conn net.Conn, request string, code int, part string) http.Header {
	f.t.Helper()
	must(io.WriteString(conn, request))
	response := must(http.ReadResponse(bufio.NewReader(conn), nil))
	defer response.Body.Close()
	if body := string(must(io.ReadAll(response.Body))); response.StatusCode != code || !strings.Contains(body, part) {
		f.t.Errorf("%.200q gave %d %.200q, want %d with %q", request, response.StatusCode, body, code, part)
	}
	return response.Header
}

func (f fixture) expect(request string, code int, part string) http.Header {
	f.t.Helper()
	conn := f.dial()
	defer conn.Close()
	return f.expectOn(conn, request, code, part)
}

func TestRoutesAnswerOnOneConnection(t *testing.T) {
	f := startSite(t, config.HTTP{}, &echo{})
	conn := f.dial()
	for _, c := range []struct {
		line, body string
		code       int
		part       string
	}{
		{"GET /", "", 200, "<!doctype html>"},
		{"GET /healthz", "", 200, "ok\n"},
		{"GET /api/status", "", 200, `"lost":[]`},
		{"GET /api/status", "", 200, `u:xxxxx@up.test`},
		{"GET /../page.go", "", 404, "no such route"},
		{"POST /api/status", "", 405, "GET"},
		{"GET /api/query?sql=SELECT+1", "", 405, "POST"},
		{"POST /api/query", "SELECT 1 + 1;", 200, `SELECT 1 + 1 fresh=false"]],"exact":true`},
		{"POST /api/query?fresh=true", "explain v", 200, "fresh=true"},
		{"POST /api/query", "SHOW TABLES", 200, "SHOW TABLES"},
		{"POST /api/query?fresh=0", "SELECT 1", 200, `"warnings":["mind"]}`},
		{"POST /api/query", `{"sql":"SELECT 2","fresh":true}`, 200, "SELECT 2 fresh=true"},
		{"POST /api/query", "sql=SELECT+3&fresh=true", 200, "SELECT 3 fresh=true"},
		{"POST /api/query?fresh=soon", "SELECT 1", 400, "true or false"},
		{"POST /api/query", `{"query":"SELECT 2"}`, 400, "unknown field"},
		{"POST /api/query", "", 400, "0 statements"},
		{"POST /api/query", "SELECT 1; DELETE FROM t", 400, "2 statements"},
		{"POST /api/query", "SELECT 1 +", 400, "query:1:"},
		{"POST /api/query", "/* SELECT */ delete FROM t", 400, "only SELECT"},
		{"POST /api/query", "INSERT INTO t SELECT 1", 400, "only SELECT"},
		{"POST /api/query", "UPDATE t SET a = 1", 400, "only SELECT"},
		{"POST /api/query", "DROP VIEW v", 400, "only SELECT"},
	} {
		if header := f.expectOn(conn, wire(c.line, c.body), c.code, c.part); !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has no strict policy", c.line)
		}
	}
	must(io.WriteString(conn, "HEAD / HTTP/1.0\r\nHost: localhost\r\n\r\n"))
	if head := string(must(io.ReadAll(conn))); !strings.HasSuffix(head, "Connection: close\r\n\r\n") {
		t.Errorf("HEAD gave %q", head)
	}
}

func TestOtherHostsAndSitesAreRefused(t *testing.T) {
	f := startSite(t, config.HTTP{Hosts: []string{"gw.test", "*.fleet.test"}}, &echo{})
	for header, code := range map[string]int{
		"Host: 127.0.0.1": 200, "Host: [::1]:9": 200, "Host: LOCALHOST.:1": 200, "Host: GW.test:443": 200, "Host: a.fleet.test": 200,
		"Host: other.test": 403, "Host: localhost.other.test": 403, "Host: afleet.test": 403, "Host: ": 403,
		"Origin: http://localhost:8080": 200, "Origin: http://localhost:8081": 403, "Origin: null": 403, "Origin: https://other.test": 403,
		"Sec-Fetch-Site: cross-site": 403, "Sec-Fetch-Site: same-site\r\nSec-Fetch-Dest: document": 403,
	} {
		f.expect(wire("POST /api/query", "SELECT 1", header), code, "")
	}
	f.expect(wire("GET /", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"), 200, "")
	f.expect(wire("GET /api/status", "", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: script"), 403, "")
}

func write(t *testing.T, path string, content []byte) string {
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryRouteNeedsTheCurrentToken(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "token"), []byte("sesame\r\n"))
	f := startSite(t, config.HTTP{Token: config.Secret{File: path}}, &echo{})
	for _, line := range []string{"GET /", "GET /metrics", "GET /healthz", "GET /api/status", "GET /api/page", "POST /api/query"} {
		f.expect(wire(line, ""), 401, "http.token")
	}
	for offer, code := range map[string]int{"Bearer sesame": 200, "bearer  sesame": 200, "Basic eDpzZXNhbWU=": 200, "Bearer sesam": 401, "Bearer": 401, "sesame": 401} {
		f.expect(wire("GET /healthz", "", "Host: gw.test", "Authorization: "+offer), code, "")
	}
	write(t, path, []byte("new"))
	f.expect(wire("GET /healthz", "", "Authorization: Bearer sesame"), 401, "")
	f.expect(wire("GET /healthz", "", "Authorization: Bearer new"), 200, "")
	write(t, path, nil)
	f.expect(wire("GET /healthz", ""), 503, "http.token_file")
}

func TestWrongTokensMakeEvenTheRightOneWait(t *testing.T) {
	f := startSite(t, config.HTTP{Token: config.Secret{Value: "sesame"}}, &echo{})
	for range 2 * freeGuesses {
		f.expect(wire("GET /healthz", ""), 401, "")
		f.expect(wire("GET /healthz", "", "Authorization: Bearer sesame"), 200, "")
	}
	f.expect(wire("GET /healthz", "", "Authorization: Bearer wrong"), 401, "")
	// Guesses dated ahead keep the debt standing, however slowly this test runs.
	for range freeGuesses {
		f.guesses.admit(senderOf(f.listener.Addr()), false, time.Now().Add(time.Hour))
	}
	for _, offer := range []string{"wrong", "sesame"} {
		if f.expect(wire("GET /healthz", "", "Authorization: Bearer "+offer), 429, "try again in").Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
}

func TestGuessesAreLimitedForEachSender(t *testing.T) {
	from := func(ip string) string { return senderOf(&net.TCPAddr{IP: net.ParseIP(ip)}) }
	var g guesses
	start, tried := time.Now(), 0
	for second := range 600 {
		for _, ip := range []string{"2001:db8::1", "2001:db8::2"} {
			if g.admit(from(ip), false, start.Add(time.Duration(second)*time.Second)) == 0 {
				tried++
			}
		}
	}
	if tried != 109 {
		t.Errorf("one network tried %d tokens in ten minutes, want 10 and then one every 6 s", tried)
	}
	end := start.Add(599 * time.Second)
	for ip, want := range map[string]time.Duration{"2001:db8::3": time.Second, "2001:db8:0:1::1": 0, "192.0.2.1": 0} {
		if wait := g.admit(from(ip), true, end); wait != want {
			t.Errorf("%s waits %s, want %s", ip, wait, want)
		}
	}

	later, tried := end.Add(time.Minute), 0
	for i := range maxGuessers + 50 {
		if g.admit(from(fmt.Sprintf("198.18.%d.%d", i>>8, i&255)), false, later) == 0 {
			tried++
		}
	}
	if tried != maxGuessers+freeGuesses || len(g.paidAt) != maxGuessers+1 {
		t.Errorf("many addresses tried %d tokens, and %d are remembered", tried, len(g.paidAt))
	}
}

func TestTLSServesAndOutlivesAHalfWrittenRenewal(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
	dir, trusted := t.TempDir(), x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	settings := config.HTTP{CertFile: write(t, filepath.Join(dir, "cert"), certificate), KeyFile: write(t, filepath.Join(dir, "key"), key)}
	f := startSite(t, settings, &echo{})
	f.expect(wire("GET /", ""), 400, "https://")
	write(t, settings.KeyFile, nil)
	conn := tls.Client(f.dial(), &tls.Config{RootCAs: trusted, ServerName: "localhost"})
	for range 2 {
		f.expectOn(conn, wire("POST /api/query", "SELECT 1"), 200, "SELECT 1")
	}
	if err := Check(settings); err == nil || !strings.Contains(err.Error(), "http.key_file") {
		t.Errorf("an empty key gave %v", err)
	}
}

func TestSizesAreLimited(t *testing.T) {
	f := startSite(t, config.HTTP{}, &echo{}, func(l *limits) { l.replyBytes = 1 << 10 })
	long := strings.Repeat("x", 70<<10)
	f.expect(wire("GET /", "", "X: "+long), 431, "16 KiB")
	f.expect(wire("POST /api/query", long), 413, "64 KiB")
	f.expect(fmt.Sprintf("POST /api/query HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(long), long), 413, "64 KiB")
	f.expect(wire("POST /api/query", "SELECT '"+long[:2000]+"'"), 422, "add a LIMIT")
	f.expect("hello\r\n\r\n", 400, "HTTP/1.1")
}

func TestSilentClientsKeepNobodyOut(t *testing.T) {
	f := startSite(t, config.HTTP{}, &echo{}, func(l *limits) { l.connections, l.read = 2, time.Hour })
	first := f.dial()
	f.dial()
	f.expect(wire("GET /healthz", ""), 200, "ok")
	hasty := startSite(t, config.HTTP{}, &echo{}, func(l *limits) { l.read = time.Millisecond })
	for _, conn := range []net.Conn{first, hasty.dial()} {
		if _, err := conn.Read(make([]byte, 1)); err == nil || os.IsTimeout(err) {
			t.Errorf("a silent connection gave %v", err)
		}
	}
}

func TestAQueryEndsWithItsClientOrItsTime(t *testing.T) {
	service := &echo{began: make(chan struct{}, 1), cancelled: make(chan struct{}, 1)}
	conn := startSite(t, config.HTTP{}, service, func(l *limits) { l.query = time.Hour }).dial()
	must(io.WriteString(conn, wire("POST /api/query", "SELECT slow")))
	<-service.began
	_ = conn.Close()
	<-service.cancelled
	startSite(t, config.HTTP{}, service, func(l *limits) { l.query = time.Millisecond }).expect(wire("POST /api/query", "SELECT slow"), 503, "did not finish")
}

func TestHealthGivesTheReason(t *testing.T) {
	startSite(t, config.HTTP{}, &echo{notRecording: "commits fail: full"}).expect(wire("GET /healthz", ""), 503, "commits fail: full\n")
	service := &echo{stuck: make(chan struct{})}
	defer close(service.stuck)
	f := startSite(t, config.HTTP{}, service, func(l *limits) { l.look, l.looks = 5*time.Millisecond, 2 })
	for range 5 {
		f.expect(wire("GET /healthz", ""), 503, "stuck")
	}
	if n := service.waiting.Load(); n > 2 {
		t.Errorf("%d calls wait on a stuck loop", n)
	}
}

func TestAFaultInARouteSparesTheAgent(t *testing.T) {
	f := startSite(t, config.HTTP{}, &echo{})
	f.expect(wire("GET /api/page", ""), 503, "a fault of ours")
	f.expect(wire("GET /healthz", ""), 200, "ok")
}

func TestPageIsSmall(t *testing.T) {
	size := 0
	for _, name := range must(fs.Glob(files, "page/*")) {
		size += len(must(files.ReadFile(name)))
	}
	if size == 0 || size >= 150_000 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestVerdictPutsTheWorstFirst(t *testing.T) {
	status := &report.Status{Power: report.Power{Tier: "saving"}, Views: map[string]report.ViewStatus{"v": {PendingRows: 9, WaitingFor: "power"}}}
	o := &report.Overview{Status: status}
	if got := concerns(o); len(got) > 0 {
		t.Errorf("waiting is a concern: %v", got)
	}
	status.Upstream.LastError, status.Store.LastError, o.NotRecording = "refused", "no space", "commits fail: no space"
	status.Streams = map[string]report.StreamStatus{"bad": {Messages: 2, Rejected: 2}, "good": {Messages: 2, Rejected: 1}}
	const want = "[{true nothing is being recorded: commits fail: no space} {true stream bad has rejected every message} {false uploads fail: refused}]"
	if got := fmt.Sprint(concerns(o)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestQuietestDevicesComeFirst(t *testing.T) {
	d := pageData{Overview: &report.Overview{Now: time.Unix(1000, 0), StreamFilters: []string{"s/+"}, Topics: []report.Heard{
		{Topic: "s/Xb", At: 990}, {Topic: "s/xc", At: 5}, {Topic: "table/x", At: 1}, {Topic: "s/Xa", At: 999}, {Topic: "s/y", At: 2},
	}}}
	d.chooseDevices(" x")
	if got := fmt.Sprint(d.Devices, d.DeviceCount); got != "[{s/xc 5} {s/Xa 999} {s/Xb 990}] 4" {
		t.Errorf("got %s", got)
	}
}
