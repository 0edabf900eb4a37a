package httpclient

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const maxPEMBytes = 4 << 20

// tlsSettings follows the certificate files. Sessions are forgotten when one changes.
type tlsSettings struct {
	config *tls.Config
	loaded [3][sha256.Size]byte
}

func (s *tlsSettings) load(c Config) (err error) {
	if (c.CertFile == "") != (c.KeyFile == "") {
		return fmt.Errorf("%[1]s.cert_file and %[1]s.key_file: set both or neither", c.Section)
	}
	var texts [3][]byte
	var sums [3][sha256.Size]byte
	for i, file := range []struct{ key, path string }{{"ca_file", c.CAFile}, {"cert_file", c.CertFile}, {"key_file", c.KeyFile}} {
		if file.path != "" {
			if texts[i], err = textfile.Read(file.path, maxPEMBytes); err != nil {
				return fmt.Errorf("%s.%s: %w", c.Section, file.key, err)
			}
			sums[i] = sha256.Sum256(texts[i])
		}
	}
	if s.config != nil && sums == s.loaded {
		return nil
	}
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ClientSessionCache: tls.NewLRUClientSessionCache(2),
		// The post-quantum key exchange would add 2.3 KB to every handshake, even a resumed one.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
	}
	if c.CAFile != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(texts[0]) {
			return fmt.Errorf("%s.ca_file: %s holds no PEM certificate", c.Section, c.CAFile)
		}
	}
	if c.CertFile != "" {
		pair, err := tls.X509KeyPair(texts[1], texts[2])
		if err != nil {
			return fmt.Errorf("%[1]s.cert_file and %[1]s.key_file: %w", c.Section, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	s.config, s.loaded = config, sums
	return nil
}

func (s *tlsSettings) forHost(host string) *tls.Config {
	config := s.config.Clone()
	config.ServerName = host
	return config
}
