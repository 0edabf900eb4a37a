package agent

import (
	"cmp"
	"errors"

	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/engines"
)

// UpstreamSQL returns the statements with which an engine (duckdb, spark or trino) reads what gateways with
// this schema have synced. url says where the files are; if it is empty, upstream.url does. Nothing is contacted.
func UpstreamSQL(o Options, engine, url string) (string, error) {
	dialect, err := engines.Parse(engine)
	if err != nil {
		return "", invalidError{err}
	}
	s, err := loadWithoutLogins(o)
	if err == nil {
		err = s.loadSchema()
	}
	switch {
	case err != nil:
		return "", err
	case s.catalog == nil:
		return "", errNoSchema
	case url == "" && s.config.Upstream.URL == "":
		return "", invalidError{errors.New("there is no upstream: set upstream.url, or say where the files are with --url")}
	}
	var builtins []*catalog.Stream
	if s.config.Upstream.Builtin {
		builtins = sql.Builtins()
	}
	script, err := engines.Script(dialect, s.catalog, cmp.Or(url, s.config.Upstream.URL), builtins...)
	if err != nil {
		return "", invalidError{err}
	}
	return script, nil
}
