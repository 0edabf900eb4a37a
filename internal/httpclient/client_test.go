package httpclient

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func newClient(t *testing.T, config Config) *Client {
	t.Helper()
	config.Section = "upstream"
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Hangup)
	return c
}

func put(t *testing.T, c *Client, address, body string) (*Response, error) {
	u, _ := url.Parse(address)
	return c.Do(t.Context(), Request{Method: http.MethodPut, URL: u, Body: strings.NewReader(body), Size: int64(len(body))})
}

func answers(t *testing.T, c *Client, address, want string) {
	t.Helper()
	if got, err := put(t, c, address, "rows"); err != nil || fmt.Sprint(got.Status, " ", string(got.Body)) != want {
		t.Fatalf("%s: got %+v, %v; want %s", address, got, err, want)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// countingListener counts at the server's end of the socket.
type countingListener struct {
	net.Listener
	connections, bytes atomic.Int64
}

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.connections.Add(1)
	return countedConn{conn, &l.bytes}, err
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func serveTLS(t *testing.T) (_ *httptest.Server, _ *countingListener, caFile string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "resumed: ", r.TLS.DidResume)
	}))
	counts := &countingListener{Listener: server.Listener}
	server.Listener, server.Config.ErrorLog = counts, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return server, counts, caFile
}

func TestConnectionIsKeptResumedAndCounted(t *testing.T) {
	server, counts, caFile := serveTLS(t)
	c := newClient(t, Config{CAFile: caFile})
	answers(t, c, server.URL, "200 resumed: false")
	if _, err := put(t, c, server.URL, strings.Repeat("x", 1<<20)); err != nil || counts.connections.Load() != 1 {
		t.Fatalf("%v, on %d connections", err, counts.connections.Load())
	}
	if wire, socket := c.WireBytes(), counts.bytes.Load(); wire < socket*105/100 || wire > socket*108/100 {
		t.Errorf("%d bytes at the socket were counted as %d", socket, wire)
	}
	c.Hangup()
	answers(t, c, server.URL, "200 resumed: true")
	server.CloseClientConnections()
	answers(t, c, server.URL, "200 resumed: true")

	if _, err := put(t, newClient(t, Config{}), server.URL, ""); !NeedsUser(err) || !strings.Contains(err.Error(), "upstream.ca_file") {
		t.Errorf("an unknown authority: %v", err)
	}
}

func TestRedirectsKeepTheMethodAndTheOrigin(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left its origin") })
	address := strings.Replace(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, _, _ := r.BasicAuth()
		switch r.URL.Path {
		case "/kept":
			http.Redirect(w, r, "/end", http.StatusPermanentRedirect)
		case "/changed":
			http.Redirect(w, r, "/end", http.StatusFound)
		case "/away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusTemporaryRedirect)
		default:
			w.WriteHeader(http.StatusEarlyHints)
			fmt.Fprint(w, r.Method, " ", user, " ", string(body))
		}
	}), "://", "://u:p@", 1)
	c := newClient(t, Config{})
	for path, want := range map[string]string{"/kept": "200 PUT u rows", "/changed": "302 ", "/away": "307 ", "/loop": "307 "} {
		answers(t, c, address+path, want)
	}
}

func TestEarlyRefusalAndStallStopTheBody(t *testing.T) {
	done := make(chan struct{})
	defer close(done)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		if r.URL.Path == "/refuse" {
			fmt.Fprint(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
		}
		<-done
	})
	body := strings.Repeat("x", 16<<20)
	c := newClient(t, Config{})
	if got, err := put(t, c, address+"/refuse", body); err != nil || got.Status != 413 || c.WireBytes() > int64(len(body))/2 {
		t.Errorf("got %v, %v, after %d bytes", got, err, c.WireBytes())
	}
	for _, body := range []string{"", body} {
		if _, err := put(t, newClient(t, Config{Stall: 50 * time.Millisecond}), address, body); err == nil || NeedsUser(err) || !os.IsTimeout(err) && !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a stall after %d bytes: %v", len(body), err)
		}
	}
}

func TestProxy(t *testing.T) {
	server, _, caFile := serveTLS(t)
	proxy, _ := url.Parse(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, r.RequestURI)
		case "https://"+r.Host == server.URL:
			near, _, _ := http.NewResponseController(w).Hijack()
			defer near.Close()
			far, _ := net.Dial("tcp", r.Host)
			defer far.Close()
			fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(near, far) }()
			_, _ = io.Copy(far, near)
		}
	}))
	c := newClient(t, Config{CAFile: caFile, Proxy: http.ProxyURL(proxy)})
	if _, err := put(t, c, server.URL, ""); !NeedsUser(err) || !strings.Contains(err.Error(), "proxy: the server answered 407") {
		t.Errorf("with no password: %v", err)
	}
	proxy.User = url.UserPassword("u", "p")
	answers(t, c, server.URL, "200 resumed: false")
	plain := strings.Replace(server.URL, "https", "http", 1) + "/a"
	answers(t, c, plain, "200 "+plain)
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "90": 90 * time.Second, "99999999999999999999999": maxRetryAfter,
		"Fri, 31 Dec 1999 23:59:00 GMT": time.Minute, "Friday, 31-Dec-99 23:00:00 GMT": 0,
	} {
		answer := Response{Status: 503, Header: http.Header{"Retry-After": {text}, "Date": {"Fri, 31 Dec 1999 23:58:00 GMT"}}}
		if got := RetryAfter(answer.Err()); got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
