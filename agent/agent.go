// Package agent runs crocoedge inside a Go program, and talks to one that is running.
//
// Open starts an agent, and Run is one from start to end. Connect reaches it, or opens its store if it is not running.
// Replay runs a capture through the same pipeline. All take the settings of the
// command line, which docs/configuration.md lists.
package agent

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/web"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
	"github.com/crocoedge/crocoedge/ivm"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	systemDataDir = "/var/lib/crocoedge"
	maxSQLBytes   = 16 << 20
)

// Options are the settings. They beat the environment, which beats the configuration file.
type Options struct {
	// ConfigFile is a TOML file. If it is empty, /etc/crocoedge/crocoedge.toml is read if it exists.
	ConfigFile string
	// SQLFiles are the whole schema. If there are none, the store's copy of the last is used.
	SQLFiles []string
	// SQL is more of the schema, as text.
	SQL string
	// NoBroker makes an agent that neither starts a broker nor connects to one. Its messages come by Ingest.
	NoBroker bool
	// DataDir holds the store.
	DataDir string
	// Set holds settings as KEY=VALUE.
	Set []string
	// Log receives the log as text. If it is nil, nothing is logged.
	Log io.Writer
	// AsOwner makes a process that is root become the store's owner, on Linux, before it writes to another user's store:
	// for good, or with Connect until Close.
	AsOwner bool
}

// IsInvalid reports whether an error is the fault of the settings or the SQL, so that trying again cannot help.
func IsInvalid(err error) bool { return web.IsInvalid(err) }

type invalidError struct{ error }

func (e invalidError) Unwrap() error { return e.error }
func (invalidError) Invalid()        {}

// Declared counts what a schema declares.
type Declared struct{ Streams, Tables, Views, Alerts int }

// Check validates the settings and the SQL, and logs warnings. It changes nothing.
func Check(o Options) (Declared, error) {
	s, err := load(o)
	if err == nil {
		err = s.checkEdges()
	}
	if err == nil {
		err = errors.Join(s.checkCredentials(), s.checkHooks(), s.checkHTTP())
	}
	if err != nil {
		return Declared{}, err
	}
	if err := s.loadSchema(); err != nil {
		return Declared{}, err
	}
	if err := s.checkOutputs(); err != nil {
		return Declared{}, err
	}
	if s.catalog == nil {
		if o.DataDir == "" || s.runningAgent() == nil { // Otherwise PlanReload checks the agent's.
			s.log.Warn("no SQL was checked: name a file with --sql, or with sql in the configuration")
		}
		s.catalog = &catalog.Catalog{}
	}
	s.logWarnings()
	if err := s.checkContents(); err != nil {
		return Declared{}, invalidError{err}
	}
	tables := slices.DeleteFunc(slices.Clone(s.catalog.Tables), func(t *catalog.Table) bool { return t.OfChildren != "" })
	return Declared{Streams: len(s.catalog.Streams), Tables: len(tables), Views: len(s.catalog.Views), Alerts: len(s.catalog.Alerts)}, nil
}

// checkContents reads each table's file, and warns of each view whose state grows without limit.
func (s *setup) checkContents() error {
	var failures []error
	for _, table := range s.catalog.Tables {
		if table.File != nil {
			_, err := tablefile.Read(table)
			failures = append(failures, err)
		}
	}
	for _, def := range s.catalog.Views {
		view, err := ivm.NewView(def.Plan)
		if err != nil {
			return fmt.Errorf("view %s: %w", def.Name, err)
		}
		for _, cause := range view.Growth() {
			s.log.Warn("a view's state grows without limit", "view", def.Name, "cause", cause)
		}
	}
	return errors.Join(failures...)
}

// setup is the settings, read and checked.
type setup struct {
	config *config.Config
	log    *slog.Logger
	level  *slog.LevelVar
	// inline is Options.SQL.
	inline  string
	asOwner bool
	// regainRoot is set while a visit has given root up.
	regainRoot func() error
	battery    *boards.Battery
	// catalog is nil until there is a schema.
	catalog *catalog.Catalog
	sources []sql.Source
}

func load(o Options) (*setup, error) { return loadFrom(o, config.Sources{}) }

// loadWithoutLogins is for what reaches no broker or output, and so must work for a user who may not read their secrets.
func loadWithoutLogins(o Options) (*setup, error) { return loadFrom(o, config.Sources{NoLogins: true}) }

func loadFrom(o Options, from config.Sources) (*setup, error) {
	from.File, from.SQL, from.Data, from.Set, from.Environ = o.ConfigFile, o.SQLFiles, o.DataDir, o.Set, os.Environ()
	settings, err := config.Load(from)
	if err != nil {
		return nil, invalidError{err}
	}
	s := &setup{config: settings, log: slog.New(slog.DiscardHandler), level: new(slog.LevelVar), inline: o.SQL, asOwner: o.AsOwner}
	s.level.Set(settings.Log.Level)
	if o.Log != nil {
		s.log = slog.New(slog.NewTextHandler(o.Log, &slog.HandlerOptions{Level: s.level}))
	}
	if s.battery, err = boards.OpenBattery(settings); err != nil {
		return nil, invalidError{err}
	}
	return s, nil
}

// checkEdges checks what can be known of the broker and the upstream without reaching them.
func (s *setup) checkEdges() error {
	if err := s.brokerConfig().Check(); err != nil {
		return invalidError{err}
	}
	return s.checkUpstream()
}

func (s *setup) checkHooks() error {
	if err := s.config.CheckHooks(); err != nil {
		return invalidError{err}
	}
	return nil
}

func (s *setup) brokerConfig() mqtt.Config {
	m := &s.config.MQTT
	return mqtt.Config{
		URL: m.Broker, ClientID: m.ClientID, Username: m.Username, Password: m.Password,
		CAFile: m.CAFile, CertFile: m.CertFile, KeyFile: m.KeyFile,
		PasswordFile: m.UsersFile, AllowAnonymous: m.AllowAnonymous,
		KeepAlive: m.KeepAlive, Gather: m.Gather, Inflight: m.Inflight, MaxMessageBytes: int(m.MaxMessageSize), Log: s.log,
	}
}

// loadSchema reads and binds the SQL files, if there are any.
func (s *setup) loadSchema() (err error) {
	for _, path := range s.config.SQL {
		text, err := readSQL(path)
		if err != nil {
			return invalidError{err}
		}
		s.sources = append(s.sources, sql.Source{Name: path, Text: text})
	}
	if s.inline != "" {
		s.sources = append(s.sources, sql.Source{Name: "Options.SQL", Text: s.inline})
	}
	if len(s.sources) > 0 {
		s.catalog, err = sql.Load(s.sources)
	}
	return err
}

func readSQL(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSQLBytes+1))
	if len(text) > maxSQLBytes {
		return "", fmt.Errorf("%s: an SQL file may have at most %d MiB", path, maxSQLBytes>>20)
	}
	return string(text), err
}

func (s *setup) logWarnings() {
	for _, warnings := range [][]string{s.config.Warnings, s.catalog.Warnings} {
		for _, warning := range warnings {
			s.log.Warn(warning)
		}
	}
}

// defaultDataDir is the system's store if there is one or root is asking, and otherwise the user's own.
func defaultDataDir() string {
	home, err := os.UserHomeDir()
	if _, missing := os.Stat(systemDataDir); missing == nil || os.Geteuid() == 0 || err != nil {
		return systemDataDir
	}
	if state := os.Getenv("XDG_STATE_HOME"); state != "" {
		return filepath.Join(state, "crocoedge")
	}
	return filepath.Join(home, ".local", "state", "crocoedge")
}
