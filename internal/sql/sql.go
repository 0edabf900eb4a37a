// Package sql turns SQL text into a catalog and into plans. It refuses by name
// and position whatever cannot be run, and no input makes it panic or work
// without bound. Every error is an *Error, or several joined.
package sql

import (
	"github.com/crocoedge/crocoedge/internal/sql/bind"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// Source is a script in UTF-8 or UTF-16, and the name that errors give it.
type Source struct{ Name, Text string }

// Statement is one statement of a script, and where in the script it starts.
type Statement = syntax.Statement

// Error is a fault in SQL text, with its place and perhaps a suggestion.
type Error = syntax.Error

// Split cuts a script at its top-level semicolons. It never fails: text that
// cannot be read becomes a statement that fails in Bind.
func Split(src Source) []Statement { return syntax.Split(src.Name, src.Text) }

// Load binds an agent's whole schema, in whatever order it is declared. It
// reports the first fault of each statement that has one.
func Load(sources []Source) (*catalog.Catalog, error) {
	var statements []Statement
	for _, src := range sources {
		statements = append(statements, Split(src)...)
	}
	return bind.Schema(statements)
}

// CheckOutputs reports each VIA that names none of the outputs.
func CheckOutputs(c *catalog.Catalog, outputs []string) error { return bind.CheckOutputs(c, outputs) }

// Bind plans a SELECT in which now() is nowMicros.
func Bind(c *catalog.Catalog, s Statement, nowMicros int64) (*plan.Query, error) {
	return bind.Query(c, s, nowMicros)
}

// Prepare binds any statement, with nowMicros as now(). It leaves c unchanged:
// CREATE and DROP give a new catalog, as a scratch database needs.
func Prepare(c *catalog.Catalog, s Statement, nowMicros int64) (catalog.Command, error) {
	return bind.Command(c, s, nowMicros)
}

// BindRequest binds the text of a view that a parent asks for. With relay its rows include the states of children.
func BindRequest(c *catalog.Catalog, text string, relay bool) (*catalog.View, error) {
	return bind.Request(c, Statement{File: "the parent's view", Text: text, Line: 1, Column: 1}, relay)
}

// Refuse returns an *Error at the start of s.
func Refuse(s Statement, message string) error { return s.ErrorAt(0, message, "") }
