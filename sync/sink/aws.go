package sink

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const maxProfileBytes = 1 << 20

// ErrNoCredentials says that no setting, variable or profile gives S3 a key.
var ErrNoCredentials = errors.New("S3 needs credentials: set upstream.access_key and upstream.secret_key, " +
	"or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put keys in an AWS profile")

func (c Config) env(names ...string) string {
	for _, name := range names {
		if c.Getenv != nil && c.Getenv(name) != "" {
			return strings.TrimSpace(c.Getenv(name))
		}
	}
	return ""
}

// credentials takes all its parts from the first place that has a key: a session token belongs to its own key.
func (c Config) credentials() (found credentials.Credentials, err error) {
	place := "upstream.access_key and upstream.secret_key"
	switch {
	case c.AccessKey.given() || c.SecretKey.given():
		var failures [2]error
		found.AccessKeyID, failures[0] = c.AccessKey.read("access_key")
		found.SecretAccessKey, failures[1] = c.SecretKey.read("secret_key")
		err = cmp.Or(failures[:]...)
	case c.env("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") != "":
		place = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
		found.AccessKeyID, found.SecretAccessKey, found.SessionToken = c.env("AWS_ACCESS_KEY_ID"), c.env("AWS_SECRET_ACCESS_KEY"), c.env("AWS_SESSION_TOKEN")
	default:
		place = fmt.Sprintf("aws_access_key_id and aws_secret_access_key in the AWS profile %q", c.profileName())
		var profile map[string]string
		profile, err = c.profile()
		found.AccessKeyID, found.SecretAccessKey, found.SessionToken = profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]
		if err == nil && found.AccessKeyID+found.SecretAccessKey == "" {
			err = fmt.Errorf("%w (%q has none)", ErrNoCredentials, c.profileName())
		}
	}
	if err == nil && (found.AccessKeyID == "" || found.SecretAccessKey == "") {
		err = fmt.Errorf("%s: set both or neither", place)
	}
	if err == nil && c.Token.given() {
		found.SessionToken, err = c.Token.read("token")
	}
	return found, err
}

func (c Config) profileName() string { return cmp.Or(c.env("AWS_PROFILE"), "default") }

// profile merges the profile's sections of the two shared files. The credentials file wins.
func (c Config) profile() (map[string]string, error) {
	values := map[string]string{}
	for _, file := range []struct{ variable, name string }{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path, home := cmp.Or(c.env(file.variable), "~/.aws/"+file.name), c.env("HOME")
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			if path = filepath.Join(home, rest); home == "" {
				continue
			}
		}
		text, err := textfile.Read(path, maxProfileBytes)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return values, fmt.Errorf("read the AWS profile: %w", err)
		}
		maps.Copy(values, section(string(text), c.profileName()))
	}
	return values, nil
}

// section reads [name] or [profile name] from an INI file. It leaves out the indented keys of a nested block.
func section(text, name string) map[string]string {
	values := map[string]string{}
	inside, nested := false, false
	for line := range strings.Lines(text) {
		indented := line[0] == ' ' || line[0] == '\t'
		line = " " + line
		for _, comment := range []string{" #", " ;", "\t#", "\t;"} {
			line, _, _ = strings.Cut(line, comment)
		}
		if heading, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			heading, _, _ = strings.Cut(heading, "]")
			inside, nested = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(heading), "profile ")) == name, false
		} else if key, value, ok := strings.Cut(line, "="); ok && inside && (!nested || !indented) {
			value = strings.TrimSpace(value)
			values[strings.ToLower(strings.TrimSpace(key))], nested = value, value == ""
		}
	}
	return values
}
