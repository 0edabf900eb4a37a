//go:build integration && linux

package hwtest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// recordDays returns an agent that holds the first days of Open Smart Home and has synced none, and DuckDB's reading of them.
func recordDays(t *testing.T, days int64) (agent *rig.Agent, source string) {
	readings := rig.SmartHome(t)
	end := readings[0].Unix + days*86400
	readings = slices.DeleteFunc(readings, func(r rig.Reading) bool { return r.Unix >= end })
	agent = newAgent(t, rig.Example(t, "smart-home"), "upstream.url=none")
	agent.Command("replay", "--input", rig.WriteCapture(t, slices.Values(rig.AsJSON(readings)))).Output()
	return agent, fmt.Sprintf("(FROM %s WHERE ts < to_timestamp(%d))", rig.SmartHomeSource(t), end)
}

func requireSynced(t *testing.T, agent *rig.Agent, source string) {
	t.Helper()
	rig.SameRows(t, "synced rows", "room, metric, ts, value", agent.Synced("readings"), source)
	rig.SameHourly(t, "the synced view", agent.Synced("hourly"), rig.Hourly(source))
}

func requireSyncFails(t *testing.T, agent *rig.Agent, want, secret string) {
	t.Helper()
	sync := agent.Command("sync")
	if sync.ExitStatus() != 1 || !strings.Contains(sync.Log(), want) || strings.Contains(sync.Log()+agent.Command("status").Output(), secret) {
		t.Fatalf("want %q and no secret, got status %d: %s", want, sync.ExitStatus(), sync.Log())
	}
}

// cuttingLink relays to a server. It cuts its nth connection once cuts[n] bytes have gone up or, if that is 0, when the answer comes.
func cuttingLink(t *testing.T, server string, cuts ...int64) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); relays.Wait() })
	relay := func(near net.Conn, n int) {
		defer near.Close()
		far, err := net.Dial("tcp", strings.TrimPrefix(server, "http://"))
		if err != nil {
			t.Error(err)
			return
		}
		defer far.Close()
		if n < len(cuts) && cuts[n] > 0 {
			_, _ = io.CopyN(far, near, cuts[n])
			return
		}
		relays.Go(func() { _, _ = io.Copy(far, near); _ = far.Close() })
		if n < len(cuts) {
			_, _ = far.Read(make([]byte, 1))
		} else {
			_, _ = io.Copy(near, far)
		}
	}
	relays.Go(func() {
		for n := 0; ; n++ {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { relay(near, n) })
		}
	})
	return "http://" + listener.Addr().String()
}

func TestSyncToSeaweedFS(t *testing.T) {
	t.Parallel()
	const prefix = "site 1/a+b=é"
	s3 := rig.StartS3(t)
	agent, source := recordDays(t, 5)
	secretFile := rig.Write(t, "secret", "wrong secret\n")
	agent.Set(s3.Settings(prefix)...).Set("upstream.secret_key=", "upstream.secret_key_file="+secretFile)
	requireSyncFails(t, agent, "SignatureDoesNotMatch", "wrong secret")

	rig.Must(t, os.WriteFile(secretFile, []byte(s3.SecretKey+"\n"), 0o600))
	agent.Set("upstream.endpoint=" + cuttingLink(t, s3.Endpoint, 1500, 0))
	requireSyncFails(t, agent, "in bucket "+rig.Bucket, s3.SecretKey)
	equal(t, "objects after a half-sent body", s3.Download(prefix, t.TempDir()), 0)
	requireSyncFails(t, agent, "in bucket "+rig.Bucket, s3.SecretKey)
	equal(t, "objects after a lost reply", s3.Download(prefix, t.TempDir()), 1)

	agent.Sync()
	s3.Download(prefix, agent.Upstream)
	requireSynced(t, agent, source)
}

func TestSyncToHTTPSWithAClientCertificate(t *testing.T) {
	t.Parallel()
	const token = "t0ken"
	agent, source := recordDays(t, 5)
	authority := issue(t, "authority", nil)
	own, client := issue(t, "server", authority), issue(t, "client", authority)
	var peers sync.Map
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		peers.Store(r.RemoteAddr, true)
		path := filepath.Join(agent.Upstream, strings.TrimPrefix(r.URL.Path, "/in/rig"))
		body, err := io.ReadAll(r.Body)
		if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, body, 0o600) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
		Certificates: []tls.Certificate{{Certificate: [][]byte{own.cert.Raw}, PrivateKey: own.key}}}
	server.TLS.ClientCAs.AddCert(authority.cert)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	requireSyncFails(t, agent.Set("upstream.url="+server.URL+"/in/{gateway}"), "upstream.ca_file", token)
	requireSyncFails(t, agent.Set("upstream.ca_file="+authority.certFile), "upstream.cert_file", token)
	requireSyncFails(t, agent.Set("upstream.cert_file="+client.certFile, "upstream.key_file="+client.keyFile, "upstream.token=not "+token), "401", token)
	agent.Set("upstream.token=" + token).Sync()
	requireSynced(t, agent, source)
	connections := 0
	for range peers.Range {
		connections++
	}
	equal(t, "connections for one sync", connections, 1)
}
