package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// declaration is something in the schema that has a name.
type declaration struct {
	name, kind, sql string
	columns         row.Schema
}

func (c *Core) declarations() (all []declaration) {
	schema := c.env.Catalog
	for _, s := range schema.Streams {
		all = append(all, declaration{s.Name, "stream", s.SQL, s.Columns})
	}
	for _, t := range schema.Tables {
		if t.OfChildren == "" {
			all = append(all, declaration{t.Name, "table", t.SQL, t.Columns})
		}
	}
	for _, v := range schema.Views {
		all = append(all, declaration{v.Name, "materialized view", v.SQL, v.Columns})
	}
	for _, m := range schema.Macros {
		all = append(all, declaration{m.Name, "view", m.SQL, m.Plan.Schema()})
	}
	for _, s := range sql.Builtins() {
		if !slices.ContainsFunc(all, func(d declaration) bool { return d.name == s.Name }) {
			all = append(all, declaration{s.Name, "stream", s.SQL, s.Columns})
		}
	}
	return all
}

// show answers SHOW and DESCRIBE.
func (c *Core) show(statement sql.Statement, asked syntax.Show) (*report.Result, error) {
	if asked.Kind == syntax.ShowAdvice {
		return c.showAdvice(), nil
	}
	all := c.declarations()
	if asked.Name != "" {
		var names []string
		for _, d := range all {
			names = append(names, d.name)
		}
		if all = slices.DeleteFunc(all, func(d declaration) bool { return !strings.EqualFold(d.name, asked.Name) }); len(all) == 0 {
			return nil, statement.ErrorAt(asked.Pos, fmt.Sprintf("unknown stream, table or view %q", asked.Name), suggest.Hint(asked.Name, names))
		}
	}
	result := &report.Result{Exact: true, AsOf: c.now.Wall}
	for _, name := range [...][]string{syntax.ShowTables: {"name", "kind"}, syntax.ShowColumns: {"relation", "name", "type"}, syntax.ShowCreate: {"sql"}}[asked.Kind] {
		result.Columns = append(result.Columns, row.Column{Name: name, Type: row.Text})
	}
	result.Rows = row.NewBatch(result.Columns)
	add := func(texts ...string) {
		for i, text := range texts {
			result.Rows.Cols[i].Append(row.TextValue(text))
		}
		result.Rows.Weights = append(result.Rows.Weights, 1)
	}
	for _, d := range all {
		switch asked.Kind {
		case syntax.ShowTables:
			add(d.name, d.kind)
		case syntax.ShowCreate:
			add(d.sql)
		case syntax.ShowColumns:
			for _, column := range d.columns[:d.columns.Shown()] {
				add(d.name, column.Name, column.Type.String())
			}
		}
	}
	return result, nil
}
