//go:build integration && linux

package hwtest

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestOutputsWithClientCertificatesAndNoState(t *testing.T) {
	t.Parallel()
	authority := issue(t, "authority", nil)
	server, client := issue(t, "server", authority), issue(t, "client", authority)
	local := rig.StartBroker(t)
	cloud := rig.NewBroker(t, rig.Mosquittos()[0], "password_file "+usersFile(t), "require_certificate true",
		"cafile "+authority.certFile, "certfile "+server.certFile, "keyfile "+server.keyFile).Start()
	var posts atomic.Int32
	hook := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	hook.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
		Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}}}
	hook.TLS.ClientCAs.AddCert(authority.cert)
	hook.StartTLS()
	t.Cleanup(hook.Close)

	agent := newAgent(t, viaSchema, "outputs.cloud.url="+rig.URL("ssl", cloud.Port), "outputs.cloud.username="+user, "outputs.cloud.password="+password,
		"outputs.hook.url="+hook.URL, "outputs.cloud.publish_state=false", "mqtt.publish_state=false").On(local)
	for _, name := range []string{"outputs.cloud.", "outputs.hook."} {
		agent.Set(name+"ca_file="+authority.certFile, name+"cert_file="+client.certFile, name+"key_file="+client.keyFile)
	}
	near, far := rig.Dial(t, local.URL()), rig.Dial(t, rig.URL("ssl", cloud.Port), credentials(password, authority, client))
	alerts, own := far.WatchAlerts(), []func() []string{near.Listen("crocoedge/rig/+"), far.Listen("crocoedge/rig/+")}
	for i, state := range []string{"firing", "resolved"} {
		agent.Start()
		near.Publish("levels", numbered(i+1))
		waitAlerts(t, alerts, "odd", state, 1)
		rig.Wait(t, "the webhook", func() bool { return int(posts.Load()) > i })
		agent.Kill() // A last will would follow.
	}
	for _, heard := range own {
		equal(t, "messages of state and health", len(heard()), 0)
	}
}
