package config

import (
	"cmp"
	"strings"
)

// Destination is how upstream.url is reached.
type Destination struct {
	// Addressing is auto, path or host.
	Endpoint, Region, Addressing string
	AccessKey, SecretKey, Token  Secret
	CAFile, CertFile, KeyFile    string
}

// Secret is a value or the name of its file, never both. The file is left unread, as it may be replaced while the agent runs.
type Secret struct{ Value, File string }

func destinationKeys(d *Destination) []key {
	return []key{
		{name: "upstream.endpoint", set: trimmed(&d.Endpoint)},
		{name: "upstream.region", set: trimmed(&d.Region)},
		{name: "upstream.addressing", initial: "auto", set: choice(&d.Addressing, "auto", "path", "host")},
		{name: "upstream.access_key", set: text(&d.AccessKey.Value)},
		{name: "upstream.access_key_file", set: path(&d.AccessKey.File)},
		{name: "upstream.secret_key", set: text(&d.SecretKey.Value)},
		{name: "upstream.secret_key_file", set: path(&d.SecretKey.File)},
		{name: "upstream.token", set: text(&d.Token.Value)},
		{name: "upstream.token_file", set: path(&d.Token.File)},
		{name: "upstream.ca_file", set: path(&d.CAFile)},
		{name: "upstream.cert_file", set: path(&d.CertFile)},
		{name: "upstream.key_file", set: path(&d.KeyFile)},
	}
}

func trimmed(to *string) setter {
	return func(s setting) *Error {
		err := text(to)(s)
		*to = strings.TrimSpace(*to)
		return err
	}
}

func (l *loader) chooseSecrets() *Error {
	d := &l.config.Destination
	return cmp.Or(l.chooseSecret("upstream.access_key", &d.AccessKey), l.chooseSecret("upstream.secret_key", &d.SecretKey), l.chooseSecret("upstream.token", &d.Token))
}

// chooseSecret treats a secret and its file as one key: the stronger source wins.
func (l *loader) chooseSecret(name string, secret *Secret) *Error {
	switch plain, file := l.latest[name], l.latest[name+"_file"]; {
	case secret.Value == "" || secret.File == "":
	case plain.layer > file.layer:
		secret.File = ""
	case plain.layer < file.layer:
		secret.Value = ""
	default:
		return file.fault("keep one of the two", "%s is set as well", name)
	}
	return nil
}
