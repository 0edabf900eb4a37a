package config

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxGatewayBytes leaves room for the rest of an upstream file's name.
const maxGatewayBytes = 128

// nameGateway makes sure of a name that is one topic level and part of one file name.
func (l *loader) nameGateway() *Error {
	s, name := l.latest["gateway"], l.config.Gateway
	l.config.Gateway = ""
	if err := l.expand(s, &name, func(s string) string { return s }); err != nil {
		return err
	}
	unfit := func(r rune) bool {
		return strings.ContainsRune(`/\+#{}`, r) || unicode.IsControl(r) || r == utf8.RuneError
	}
	switch {
	case strings.Trim(name, ". ") == "":
		return s.fault(`write a name such as "barn-1"`, "%q is not a name", name)
	case len(name) > maxGatewayBytes:
		return s.fault("", "the name is longer than %d bytes", maxGatewayBytes)
	case strings.ContainsFunc(name, unfit):
		return s.fault(`leave out / \ + # { } and control characters`, "%q cannot be part of a topic or file name", name)
	}
	l.config.Gateway = name
	return nil
}

func (l *loader) expand(s setting, text *string, escape func(string) string) (fault *Error) {
	*text = placeholder.ReplaceAllStringFunc(*text, func(name string) (value string) {
		switch name {
		case "{gateway}":
			value = l.config.Gateway
		case "{hostname}":
			value, _ = os.Hostname()
		case "{serial}":
			value = l.serial()
		case "{mac}":
			value = l.mac()
		default:
			fault = s.fault(oneOf(name, []string{"{hostname}", "{serial}", "{mac}", "{gateway}"}), "unknown placeholder %.40q", name)
			return ""
		}
		if value == "" {
			fault = s.fault("write the name out, or use another placeholder", "%s has no value here", name)
		}
		return escape(value)
	})
	return fault
}

// serial uses only files that every user can read, so that all commands agree on the name.
func (l *loader) serial() string {
	for _, name := range []string{"proc/device-tree/serial-number", "etc/machine-id"} {
		if id := readIdentity(filepath.Join(l.root, name)); id != "" {
			return id
		}
	}
	return ""
}

// mac returns the address of the first interface by name, preferring real hardware to bridges and tunnels.
func (l *loader) mac() (virtual string) {
	dir := filepath.Join(l.root, "sys/class/net")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		id := strings.ReplaceAll(readIdentity(filepath.Join(dir, entry.Name(), "address")), ":", "")
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), "device")); err == nil && id != "" {
			return id
		}
		if virtual == "" {
			virtual = id
		}
	}
	return virtual
}

// readIdentity returns "" for a file that is missing or holds only zeros.
func readIdentity(name string) string {
	content, _ := os.ReadFile(name)
	id := strings.Trim(string(content), "\x00 \n")
	if strings.Trim(id, "0:") == "" {
		return ""
	}
	return id
}
