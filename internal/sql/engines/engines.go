// Package engines writes the SQL with which DuckDB, Spark and Trino read what a fleet has synced:
// a table for each relation, and a fleet-wide version of each aggregate view.
package engines

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/partial"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
)

// Engine is a dialect of SQL.
type Engine string

// The engines.
const (
	DuckDB Engine = "duckdb"
	Spark  Engine = "spark"
	Trino  Engine = "trino"
)

// Parse reads an engine's name in any case.
func Parse(name string) (Engine, error) {
	e := Engine(strings.ToLower(strings.TrimSpace(name)))
	if e != DuckDB && e != Spark && e != Trino {
		return "", fmt.Errorf("unknown engine %q: the choices are duckdb, spark, trino", name)
	}
	return e, nil
}

// script is the statements so far.
type script struct {
	Engine
	text strings.Builder
	root string
	// tables has each synced relation by its declared name.
	tables map[string]*table
	names  names
}

// Script returns the statements for the files under a directory or URL. Each ends a line with a semicolon.
func Script(e Engine, schema *catalog.Catalog, url string, builtins ...*catalog.Stream) (string, error) {
	root, err := e.location(url)
	if err != nil {
		return "", err
	}
	s := &script{Engine: e, root: root, tables: map[string]*table{}}
	s.preamble()
	for _, stream := range schema.Streams {
		s.addTable(&stream.Relation)
	}
	for _, t := range schema.Tables {
		if t.OfChildren == "" {
			s.addTable(&t.Relation)
		}
	}
	for _, view := range schema.Views {
		s.addTable(&view.Relation)
	}
	for _, view := range schema.Views {
		s.addFleetView(view)
	}
	// These come last, since a fleet may well have no alert upstream yet, and the statement then fails.
	for _, stream := range builtins {
		if stream.Name == "_alerts" && len(schema.Alerts) == 0 {
			continue
		}
		synced := stream.Relation
		synced.Sync = true
		s.addTable(&synced)
	}
	return s.text.String(), nil
}

func (s *script) statement(format string, args ...any) { fmt.Fprintf(&s.text, format+";\n", args...) }

// comment keeps to one line, and leaves out what a client that splits a script by hand would trip over.
func (s *script) comment(format string, args ...any) {
	s.text.WriteString("-- " + strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(";'\"`\\", r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)) + "\n")
}

func (s *script) preamble() {
	s.comment("What crocoedge gateways have synced, for %s. A relation must have a file upstream before its statement can run.", s.Engine)
	onS3 := strings.HasPrefix(s.root, "s3")
	switch s.Engine {
	case DuckDB:
		if onS3 {
			s.comment("First give DuckDB the keys and endpoint of the bucket, with CREATE SECRET (TYPE s3, ...).")
		}
		s.statement("SET TimeZone = 'UTC'")
	case Spark:
		if onS3 {
			s.comment("Spark needs hadoop-aws, and the keys and endpoint of the bucket in spark.hadoop.fs.s3a.*.")
		}
		s.statement("SET TIME ZONE 'UTC'")
	case Trino:
		s.comment("Run this in a Hive catalog with hive.timestamp-precision=MICROSECONDS, and again for new days. Dropping these tables deletes no file.")
		s.statement("SET TIME ZONE 'UTC'")
		s.statement("CREATE SCHEMA IF NOT EXISTS %s", trinoSchema)
		s.statement("USE %s", trinoSchema)
	}
}

func (s *script) addFleetView(view *catalog.View) {
	root := view.Select
	if view.Fleet != nil {
		root = view.Fleet.Own
	}
	split, whyNot := partial.Of(root)
	if errors.Is(whyNot, partial.ErrNoAggregate) {
		return
	}
	source := "merged from the partial states of each gateway"
	if view.Fleet != nil {
		source = "merged from the partial states of each parent, which cover its children: only the root of a tree may sync this view"
	}
	switch {
	case whyNot != nil:
	case split.HidesGroups():
		whyNot = errors.New("its HAVING leaves groups out of the files")
	case !view.Mergeable:
		whyNot = errors.New("it has partial_states = false")
	case !view.Sync:
		whyNot = errors.New("it is not synced")
	default:
		root = split.Finish(split.Merge(split.StatesIn(&plan.Scan{Relation: view.Name, Columns: view.Columns})), false)
	}
	if whyNot != nil {
		source = fmt.Sprintf("from the raw rows, since %v", whyNot)
	}
	s.text.WriteString("\n")
	query, err := s.query(root)
	switch {
	case err != nil && whyNot != nil:
		s.comment("%s has no fleet-wide version. Its files cannot be merged, since %v. Nor can it be worked out from raw rows: %v.", view.Name, whyNot, err)
	case err != nil:
		s.comment("%s has no fleet-wide version: %v.", view.Name, err)
	default:
		s.comment("%s over the whole fleet, %s.", view.Name, source)
		s.statement("%s %s AS\n%s", s.createView(), s.quote(s.names.unique(s.tableName(view.Name+"_fleet"))), query)
	}
}

func (e Engine) createView() string {
	if e == Spark {
		return "CREATE OR REPLACE TEMPORARY VIEW"
	}
	return "CREATE OR REPLACE VIEW"
}

// names hands out names that differ even to an engine that ignores case.
type names []string

func (n *names) unique(name string) string {
	chosen := name
	for i := 2; slices.Contains(*n, strings.ToLower(chosen)); i++ {
		chosen = fmt.Sprintf("%s_%d", name, i)
	}
	*n = append(*n, strings.ToLower(chosen))
	return chosen
}
