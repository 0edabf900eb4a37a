package config

import (
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/crocoedge/crocoedge/internal/suggest"
	"github.com/crocoedge/crocoedge/internal/textfile"
)

// resolve does what needs the final value of several keys, or looks at the machine.
func (l *loader) resolve() *Error {
	steps := []func() *Error{l.nameGateway, l.expandAddresses, l.resolveSupply, l.checkThresholds, l.checkCertificate, l.readPassword, l.chooseSecrets, l.resolveOutputs, l.resolveHooks, l.checkFleet, l.checkHTTP, l.findSQL}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) expandAddresses() *Error {
	c := &l.config
	for _, field := range []struct {
		name string
		to   *string
	}{
		{"mqtt.broker", &c.MQTT.Broker}, {"mqtt.client_id", &c.MQTT.ClientID},
		{"upstream.url", &c.Upstream.URL}, {"power.source", &c.Power.Source},
	} {
		escape := func(s string) string { return s }
		if strings.Contains(*field.to, "://") {
			escape = url.PathEscape
		}
		if err := l.expand(l.latest[field.name], field.to, escape); err != nil {
			return err
		}
	}
	if !strings.Contains(c.Upstream.URL, "://") {
		c.Upstream.URL = l.latest["upstream.url"].locate(c.Upstream.URL)
	}
	if driver, name, _ := strings.Cut(c.Power.Source, ":"); name != "" && (driver == "file" || driver == "sysfs") {
		c.Power.Source = driver + ":" + l.latest["power.source"].locate(name)
	}
	return nil
}

func (l *loader) checkThresholds() *Error {
	p := &l.config.Power
	names := []string{"power.critical_below", "power.low_below", "power.saving_below"}
	values := []float64{p.CriticalBelow, p.LowBelow, p.SavingBelow}
	for i := range 2 {
		if values[i] <= values[i+1] {
			continue
		}
		const hint = "keep critical_below <= low_below <= saving_below"
		lower, upper := l.latest[names[i]], l.latest[names[i+1]]
		if upper.layer > lower.layer {
			return upper.fault(hint, "%v is under %s, which is %v", values[i+1], lower.name, values[i])
		}
		return lower.fault(hint, "%v is over %s, which is %v", values[i], upper.name, values[i+1])
	}
	return nil
}

func (l *loader) checkCertificate() *Error {
	switch m := &l.config.MQTT; {
	case m.CertFile != "" && m.KeyFile == "":
		return l.latest["mqtt.cert_file"].fault("set mqtt.key_file too", "the certificate has no key")
	case m.CertFile == "" && m.KeyFile != "":
		return l.latest["mqtt.key_file"].fault("set mqtt.cert_file too", "the key has no certificate")
	}
	return nil
}

func (l *loader) readPassword() *Error {
	file := l.latest["mqtt.password_file"]
	name, _ := file.value.(string)
	if name != "" {
		name = file.locate(name)
	}
	return l.readLogin(&l.config.MQTT.Password, l.latest["mqtt.password"], name, file)
}

// readLogin treats a secret and its file as one key: the stronger source wins.
func (l *loader) readLogin(to *string, plain setting, name string, file setting) *Error {
	switch given := *to != ""; {
	case name == "" || given && plain.layer > file.layer:
		return nil
	case given && plain.layer == file.layer:
		return file.fault("keep one of the two", "%s is set as well", plain.name)
	case l.noLogins:
		return nil
	}
	secret, err := textfile.Read(name, math.MaxUint16)
	if err != nil {
		return file.fault("", "cannot read %q: %s", name, cause(err))
	}
	if *to = strings.TrimRight(string(secret), "\r\n"); *to == "" {
		return file.fault("", "%q is empty", name)
	}
	return nil
}

func (l *loader) findSQL() *Error {
	var files []string
	seen := map[string]bool{}
	for _, pattern := range l.config.SQL {
		matches, err := matchFiles(l.latest["sql"], pattern)
		if err != nil {
			return err
		}
		for _, name := range matches {
			if whole, err := filepath.Abs(name); err != nil || !seen[whole] {
				seen[whole], files = true, append(files, name)
			}
		}
	}
	l.config.SQL = files
	return nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// matchFiles prefers a file with exactly that name. Like a shell, it leaves hidden files out of a pattern's matches.
func matchFiles(s setting, pattern string) (files []string, fault *Error) {
	name := s.locate(pattern)
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, s.fault("write "+filepath.Join(pattern, "*.sql"), "%q is a directory", name)
	} else if err == nil {
		return []string{name}, nil
	} else if !strings.ContainsAny(pattern, "*?[") {
		return nil, s.fault(similarFile(name), "cannot read %q: %s", name, cause(err))
	}
	s.dir = globEscaper.Replace(s.dir)
	matches, err := filepath.Glob(s.locate(pattern))
	if err != nil {
		return nil, s.fault("", "%q: %v", pattern, err)
	}
	hidden := func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }
	for _, match := range matches {
		if info, err := os.Stat(match); (err != nil || !info.IsDir()) && (!hidden(match) || hidden(pattern)) {
			files = append(files, match)
		}
	}
	if len(files) == 0 {
		return nil, s.fault("", "no file matches %q", name)
	}
	return files, nil
}

func similarFile(name string) string {
	if strings.Contains(name, ",") {
		return `several files are written ["a.sql", "b.sql"]`
	}
	entries, _ := os.ReadDir(filepath.Dir(name))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return suggest.Hint(filepath.Base(name), names)
}
