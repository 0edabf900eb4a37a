package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const (
	maxPEMBytes = 4 << 20
	renewWithin = 30 * 24 * time.Hour
)

func (e *exam) certificates(context.Context) {
	c := e.Config
	e.certificatesOf("mqtt", c.MQTT.CAFile, c.MQTT.CertFile, c.MQTT.KeyFile)
	e.certificatesOf("upstream", c.Destination.CAFile, c.Destination.CertFile, c.Destination.KeyFile)
	e.certificatesOf("http", "", c.HTTP.CertFile, c.HTTP.KeyFile)
	for _, o := range c.Outputs {
		e.certificatesOf("outputs."+o.Name, o.CAFile, o.CertFile, o.KeyFile)
	}
	if e.findings == nil {
		e.ok("none is configured")
	}
}

func (e *exam) certificatesOf(section, caFile, certFile, keyFile string) {
	// A bundle serves while any authority in it does, and a chain only while all its links do.
	if _, bundle := e.readCertificates(section+".ca_file", caFile); bundle != nil {
		best := bundle[0]
		for _, c := range bundle {
			if c.NotAfter.After(best.NotAfter) && c.NotBefore.Before(e.Machine.Now) {
				best = c
			}
		}
		e.validity(section+".ca_file", best)
	}
	text, chain := e.readCertificates(section+".cert_file", certFile)
	if chain == nil {
		return
	}
	worst := chain[0]
	for _, c := range chain {
		if c.NotAfter.Before(worst.NotAfter) && worst.NotBefore.Before(e.Machine.Now) {
			worst = c
		}
	}
	e.validity(section+".cert_file", worst)
	key := e.readPEM(section+".key_file", keyFile)
	if key == nil {
		return
	}
	if _, err := tls.X509KeyPair(text, key); err != nil {
		e.fail("name the unencrypted PEM key that the certificate was made for", "%s.key_file does not go with the certificate: %v", section, err)
	}
	if info, err := os.Stat(keyFile); err == nil && info.Mode()&0o004 != 0 {
		e.warn("chmod o-r "+shellWord(keyFile), "%s.key_file may be read by every user", section)
	}
}

func (e *exam) readPEM(key, path string) []byte {
	if path == "" {
		return nil
	}
	text, err := textfile.Read(path, maxPEMBytes)
	if err != nil {
		e.fail("correct the path, or let the service's user read the file", "%s: %v", key, err)
		return nil
	}
	return append([]byte{}, text...)
}

func (e *exam) readCertificates(key, path string) (text []byte, all []*x509.Certificate) {
	text = e.readPEM(key, path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			all = append(all, c)
		}
	}
	if text != nil && all == nil {
		e.fail("name a PEM certificate; openssl x509 -inform der converts a binary one", "%s: %s holds no PEM certificate", key, path)
	}
	return text, all
}

func (e *exam) validity(key string, c *x509.Certificate) {
	name, now := c.Subject.CommonName, e.Machine.Now
	switch {
	case now.Before(c.NotBefore):
		e.fail("set this machine's clock", "%s: %q is valid from %s, and the clock says %s", key, name, date(c.NotBefore), date(now))
	case now.After(c.NotAfter):
		e.fail("renew it, if the clock is right", "%s: %q expired at %s, and the clock says %s", key, name, date(c.NotAfter), date(now))
	case c.NotAfter.Sub(now) < renewWithin:
		e.warn("renew it", "%s: %q expires at %s", key, name, date(c.NotAfter))
	default:
		e.ok("%s: %q is valid until %s", key, name, date(c.NotAfter))
	}
}
