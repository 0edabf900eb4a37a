package config

import (
	"net"
	"net/netip"
	"strings"
)

// HTTP is how the status page and its routes are served.
type HTTP struct {
	// Listen is a host and port, or "" for off.
	Listen            string
	Token             Secret
	CertFile, KeyFile string
	// Hosts are the names, besides loopback's, by which the gateway may be asked for. One may start with "*.".
	Hosts []string
}

func httpKeys(h *HTTP) []key {
	return []key{
		{name: "http.listen", set: listen(&h.Listen)},
		{name: "http.token", set: trimmed(&h.Token.Value)},
		{name: "http.token_file", set: path(&h.Token.File)},
		{name: "http.cert_file", set: path(&h.CertFile)},
		{name: "http.key_file", set: path(&h.KeyFile)},
		{name: "http.hosts", set: hostNames(&h.Hosts)},
	}
}

func listen(to *string) setter {
	return func(s setting) *Error {
		word := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(s.word()), "http://"), "/")
		if word == "" || word == "off" || word == "false" || word == "none" {
			*to = ""
			return nil
		}
		if isPort(word) {
			word = "127.0.0.1:" + word
		}
		if _, port, err := net.SplitHostPort(word); err != nil || !isPort(port) {
			return s.fault(`write it like "127.0.0.1:8080", or just 8080`, "%.40q is not a host and port", s.word())
		}
		*to = word
		return nil
	}
}

func hostNames(to *[]string) setter {
	return func(s setting) *Error {
		var items []string
		if err := list(&items)(s); err != nil {
			return err
		}
		*to = strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(items, " "), ",", " ")))
		for i, name := range *to {
			if _, err := netip.ParseAddr(name); err != nil && strings.ContainsAny(strings.TrimPrefix(name, "*."), ":/*") {
				return s.fault(`write it like "gateway.example.com" or "*.example.com", with no scheme or port`, "%.70q is not a host name", name)
			}
			(*to)[i] = strings.TrimSuffix(name, ".")
		}
		return nil
	}
}

// IsLoopback reports whether a host, written with no port, can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (l *loader) checkHTTP() *Error {
	h := &l.config.HTTP
	if err := l.chooseSecret("http.token", &h.Token); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(h.Listen)
	switch {
	case h.CertFile != "" && h.KeyFile == "":
		return l.latest["http.cert_file"].fault("set http.key_file too", "the certificate has no key")
	case h.CertFile == "" && h.KeyFile != "":
		return l.latest["http.key_file"].fault("set http.cert_file too", "the key has no certificate")
	case h.Listen == "" || IsLoopback(host):
	case h.Token == Secret{}:
		return l.latest["http.listen"].fault("set http.token or http.token_file, or give only the port to stay on loopback",
			"%.40q can be reached from other machines, and needs a token", h.Listen)
	case h.CertFile == "":
		l.warn("%s: the token and the readings cross the network unencrypted: set http.cert_file and http.key_file", l.latest["http.listen"].at)
	}
	return nil
}
