package core

import (
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// kindOf groups the types that DuckDB can read as one column. TEXT goes with any, and has no kind.
var kindOf = map[row.Type]string{
	row.Bool: "number", row.Int: "number", row.Float: "number", row.Timestamp: "time", row.Date: "time", row.Interval: "interval",
}

// upstreamColumns names a relation's columns for its files. A column that upstream already has with
// another kind of type gets its kind as a suffix, since one such pair of files would make every query
// of it fail. remember must be called once a file with these columns is staged.
func (c *Core) upstreamColumns(name string, columns row.Schema) (named row.Schema, remember func()) {
	key, kinds := keyOf(columnsPrefix, name), map[string]string{}
	for r := (row.Reader{Rest: c.store.Get(key)}); len(r.Rest) > 0 && r.Err == nil; {
		column := r.Text()
		kinds[column] = r.Text()
	}
	named = slices.Clone(columns)
	for i := range named {
		column, kind := &named[i], kindOf[named[i].Type]
		if kind == "" {
			continue
		}
		taken := func() bool {
			earlier := kinds[strings.ToLower(column.Name)]
			return earlier != "" && earlier != kind || column.Name != columns[i].Name && columns.Index(column.Name) >= 0
		}
		for taken() {
			column.Name += "_" + kind
		}
		if lower := strings.ToLower(column.Name); kinds[lower] == "" {
			if kinds[lower] = kind; column.Name != columns[i].Name {
				c.warn("a column's new type does not go with its old one upstream, so it has another name there", name, func() []any {
					return []any{"of", name, "column", columns[i].Name, "upstream", column.Name}
				})
			}
		}
	}
	return named, func() {
		var stored []byte
		for _, column := range slices.Sorted(maps.Keys(kinds)) {
			stored = row.AppendString(row.AppendString(stored, column), kinds[column])
		}
		c.store.Set(key, stored)
	}
}
