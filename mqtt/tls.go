package mqtt

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

func (c Config) clientTLS(host string) (*tls.Config, error) {
	own, authorities, err := c.loadCertificates()
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, ServerName: host, Certificates: own, RootCAs: authorities,
	}, nil
}

// serverTLS returns nil if the embedded broker has no certificate.
func (c Config) serverTLS() (*tls.Config, error) {
	own, authorities, err := c.loadCertificates()
	switch {
	case err != nil:
		return nil, err
	case own == nil && authorities != nil:
		return nil, errors.New("mqtt.ca_file: to demand client certificates, the embedded broker needs its own mqtt.cert_file and mqtt.key_file")
	case own == nil:
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: own}
	if authorities != nil {
		config.ClientCAs, config.ClientAuth = authorities, tls.RequireAndVerifyClientCert
	}
	return config, nil
}

func (c Config) loadCertificates() (own []tls.Certificate, authorities *x509.CertPool, err error) {
	if c.CAFile != "" {
		text, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, nil, fmt.Errorf("mqtt.ca_file: %w", err)
		}
		if authorities = x509.NewCertPool(); !authorities.AppendCertsFromPEM(text) {
			return nil, nil, fmt.Errorf("mqtt.ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return nil, authorities, nil
	}
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, nil, errors.New("mqtt.cert_file and mqtt.key_file: set both or neither")
	}
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, nil, fmt.Errorf("mqtt.cert_file and mqtt.key_file: %w", err)
	}
	return []tls.Certificate{pair}, authorities, nil
}
