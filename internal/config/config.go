// Package config merges defaults, a TOML file, CROCOEDGE_* variables and flags,
// each beating the one before. Every value given is checked, even one that is
// overridden, and a fault names its place. No message repeats a secret.
package config

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/crocoedge/crocoedge/boards/profile"
)

// Sources says where settings come from.
type Sources struct {
	// File defaults to $CROCOEDGE_CONFIG, then to /etc/crocoedge/crocoedge.toml if that exists.
	File string
	SQL  []string
	Data string
	// Set and Environ hold KEY=VALUE pairs.
	Set     []string
	Environ []string
	// NoLogins leaves the files with the secrets of the broker and the outputs unread, for a caller that reaches neither.
	NoLogins bool
}

// Config is a checked configuration, with placeholders expanded and secrets read.
type Config struct {
	Gateway string
	// Board is the profile that was chosen or detected.
	Board *profile.Profile
	// MemoryLimit is the soft limit of the Go runtime, or 0 for none.
	MemoryLimit int64
	// SQL lists existing files, in the order given, each once.
	SQL []string
	// Data is "" if it was not set.
	Data string
	MQTT struct {
		Broker, ClientID, Username, Password string
		CAFile, CertFile, KeyFile, UsersFile string
		AllowAnonymous, PublishState         bool
		KeepAlive, Gather                    time.Duration
		Inflight                             int
		MaxMessageSize                       int64
	}
	Store struct {
		CommitInterval time.Duration
		MaxSize        int64
		WhenFull       string
	}
	Memory struct {
		State   int64
		Cache   int64
		Query   int64
		MaxKeys int
	}
	Cache       struct{ Policy string }
	Query       struct{ Timeout time.Duration }
	Maintenance struct {
		Mode string
		// Pace is 0 if the planner chooses.
		Pace int
	}
	Power struct {
		Source                               string
		Poll                                 time.Duration
		SavingBelow, LowBelow, CriticalBelow float64
		BusyAbove                            float64
		BusyWait                             time.Duration
	}
	Supply   Supply
	Energy   Energy
	Hooks    Hooks
	Upstream struct {
		// URL is "", a directory's path, or an http, https or s3 URL.
		URL                   string
		Interval              time.Duration
		Budget                Budget
		Builtin, DetectClones bool
	}
	// Health.Interval is 0 if no timer is asked for.
	Health struct{ Interval time.Duration }
	// Digest is a hash of the settings, to which no secret contributes.
	Digest []byte
	// Outputs is sorted by name, and leaves out local.
	Outputs       []Output
	Fleet         Fleet
	Destination   Destination
	Metrics       Metrics
	HomeAssistant HomeAssistant
	HTTP          HTTP
	// Clock.Trust is auto, always or never.
	Clock    struct{ Trust string }
	Log      struct{ Level slog.Level }
	Warnings []string

	origins map[string]Place
	// values has each key as it was written.
	values map[string]string
}

// Place is where a setting was made.
type Place struct {
	// Source is a file, a variable or a flag.
	Source string
	// Line and Column count from 1, and are 0 outside a file.
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s:%d:%d", p.Source, p.Line, p.Column)
}

// Error is a fault in the configuration.
type Error struct {
	Place
	Message string
	// Hint says what to write instead. It may be empty.
	Hint string
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return fmt.Sprintf("%s: %s", e.Place, e.Message)
	}
	return fmt.Sprintf("%s: %s; %s", e.Place, e.Message, e.Hint)
}

// Load reads and checks a configuration. Any error is an *Error.
func Load(s Sources) (*Config, error) {
	return load(s, "/")
}

// load is Load on a machine whose /etc, /proc and /sys are under root.
func load(s Sources, root string) (*Config, error) {
	l := &loader{root: root, noLogins: s.NoLogins, latest: map[string]setting{}}
	l.keys = keysOf(&l.config)
	l.findCredentials(s)
	steps := []func(Sources) *Error{l.readDefaults, l.readFile, l.readEnvironment, l.readFlags}
	for _, step := range steps {
		if err := step(s); err != nil {
			return nil, err
		}
		l.layer++
	}
	if err := l.chooseBoard(s); err != nil {
		return nil, err
	}
	if err := l.resolve(); err != nil {
		return nil, err
	}
	l.config.origins, l.config.values, l.config.Digest = l.origins(), l.values(), l.digest()
	return &l.config, nil
}

type loader struct {
	config Config
	keys   []key
	root   string
	// credentials is the directory of the secrets that systemd passes, if any.
	credentials string
	noLogins    bool
	// layer rises with the precedence of the source being read.
	layer int
	// latest holds the setting in force for each key.
	latest map[string]setting
}

// setting is one value given for one key.
type setting struct {
	name string
	// value is a string, or whatever TOML holds.
	value any
	// at is the value's place; keyAt, the key's.
	at, keyAt Place
	// dir is the base of relative paths, or "" for the working directory.
	dir   string
	layer int
}

func (s setting) fault(hint, format string, args ...any) *Error {
	return &Error{Place: s.at, Message: s.name + ": " + fmt.Sprintf(format, args...), Hint: hint}
}

func (l *loader) apply(s setting) *Error {
	k, found := l.find(s.name)
	if !found {
		return &Error{Place: s.keyAt, Message: fmt.Sprintf("unknown key %q", s.name), Hint: l.hint(s.name)}
	}
	s.dir = l.baseOf(s)
	if err := k.set(s); err != nil {
		return err
	}
	s.layer = l.layer
	l.latest[s.name] = s
	return nil
}

func (l *loader) warn(format string, args ...any) {
	l.config.Warnings = append(l.config.Warnings, fmt.Sprintf(format, args...))
}
