//go:build integration && linux

package hwtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const user, password = "barn", "correct horse"

func TestPasswordAndClientCertificateWithMosquitto(t *testing.T) {
	t.Parallel()
	authority := issue(t, "authority", nil)
	server, client := issue(t, "server", authority), issue(t, "client", authority)
	broker := rig.NewBroker(t, rig.Mosquittos()[0], "password_file "+usersFile(t), "require_certificate true",
		"cafile "+authority.certFile, "certfile "+server.certFile, "keyfile "+server.keyFile).Start()
	url := rig.URL("ssl", broker.Port)
	login := []string{"mqtt.broker=" + url, "mqtt.username=" + user,
		"mqtt.password_file=" + rig.Write(t, "secret", password+"\n"), "mqtt.ca_file=" + authority.certFile}
	certificate := []string{"mqtt.cert_file=" + client.certFile, "mqtt.key_file=" + client.keyFile}

	for fault, agent := range map[string]*rig.Agent{
		"a wrong password":  newAgent(t, counterSchema, login...).Set(certificate...).Set("mqtt.password_file=" + rig.Write(t, "secret", "wrong")),
		"no certificate":    newAgent(t, counterSchema, login...),
		"another authority": newAgent(t, counterSchema, login...).Set(certificate...).Set("mqtt.ca_file=" + issue(t, "other", nil).certFile),
	} {
		status := agent.Launch().WaitFor("a refusal of "+fault, func(s rig.Status) bool { return s.MQTT.LastError != "" || s.MQTT.Subscribed })
		equal(t, "subscribed with "+fault, status.MQTT.Subscribed, false)
		t.Logf("%s: %s", fault, status.MQTT.LastError)
		agent.Stop()
	}
	agent := newAgent(t, counterSchema, login...).Set(certificate...).Start()
	requireTraffic(t, agent, rig.Dial(t, url, credentials(password, authority, client)))
}

func TestPasswordAndClientCertificateWithTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	authority := issue(t, "authority", nil)
	server, client, port := issue(t, "server", authority), issue(t, "client", authority), rig.ReservePort(t)
	agent := newAgent(t, counterSchema, "mqtt.broker="+rig.URL("embedded", port), "mqtt.users_file="+usersFile(t),
		"mqtt.ca_file="+authority.certFile, "mqtt.cert_file="+server.certFile, "mqtt.key_file="+server.keyFile).Start()
	url := rig.URL("ssl", port)

	for fault, options := range map[string]func(*paho.ClientOptions){
		"a wrong password":         credentials("wrong", authority, client),
		"no certificate":           credentials(password, authority, nil),
		"a stranger's certificate": credentials(password, authority, issue(t, "stranger", issue(t, "authority", nil))),
	} {
		if _, err := rig.TryDial(t, url, options); err == nil {
			t.Errorf("a device with %s was admitted", fault)
		}
	}
	requireTraffic(t, agent, rig.Dial(t, url, credentials(password, authority, client)))
}

// requireTraffic sends a reading in and gets an alert out.
func requireTraffic(t *testing.T, agent *rig.Agent, device *rig.Client) {
	t.Helper()
	alerts := device.WatchAlerts()
	device.Publish("count/a", numbered(-1))
	requireNumbers(t, agent, -1)
	waitAlerts(t, alerts, "negative", "firing", 1)
	equal(t, "the password is shown", strings.Contains(agent.Log()+agent.Command("status").Output(), password), false)
}

func usersFile(t *testing.T) string {
	path := rig.Write(t, "users", "")
	rig.Start(t, "mosquitto_passwd", "-b", path, user, password).Output()
	return path
}

func credentials(password string, authority, own *identity) func(*paho.ClientOptions) {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(authority.cert)
	if own != nil {
		config.Certificates = []tls.Certificate{{Certificate: [][]byte{own.cert.Raw}, PrivateKey: own.key}}
	}
	return func(o *paho.ClientOptions) { o.SetUsername(user).SetPassword(password).SetTLSConfig(config) }
}

type identity struct {
	cert              *x509.Certificate
	key               *ecdsa.PrivateKey
	certFile, keyFile string
}

// issue makes a certificate for loopback or, with no issuer, an authority.
func issue(t *testing.T, name string, issuer *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, IsCA: issuer == nil, KeyUsage: x509.KeyUsageDigitalSignature,
	}
	if issuer == nil {
		template.KeyUsage = x509.KeyUsageCertSign
		issuer = &identity{cert: template, key: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	rig.Must(t, err)
	cert, err := x509.ParseCertificate(certDER)
	rig.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	rig.Must(t, err)
	return &identity{cert, key,
		rig.Write(t, name+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))),
		rig.Write(t, name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))}
}
