package config

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// digest hashes the settings that a fleet has in common. A hash can be tested against guesses,
// so of whatever may be secret it takes only that it is set.
func (l *loader) digest() []byte {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(l.latest)) {
		s := l.latest[name]
		if s.layer == 0 || slices.Contains([]string{"gateway", "data", "sql"}, name) || strings.HasSuffix(name, ".client_id") {
			continue
		}
		value := fmt.Sprint(s.value)
		if mayBeSecret(name) {
			value = ""
		} else if name == "power.source" && strings.Contains(value, "@") {
			value = value[strings.LastIndexByte(value, '@'):]
		} else if strings.Contains(value, "://") {
			value = schemeAndHost(value)
		}
		fmt.Fprintf(hash, "%q=%q\n", name, value)
	}
	return hash.Sum(nil)
}

func mayBeSecret(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	return strings.HasPrefix(name, "hooks.") || name == "power.command" || strings.Contains(name, ".headers") || strings.HasSuffix(last, "key") ||
		slices.ContainsFunc([]string{"password", "secret", "token", "user", "auth", "credential"}, func(word string) bool { return strings.Contains(last, word) })
}

// schemeAndHost leaves out the path too, which is a webhook's secret.
func schemeAndHost(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Scheme + "://" + parsed.Host
	}
	return ""
}
