package bind

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// typeSpellings is indexed by row.Type.
var typeSpellings = [...]string{
	row.Bool:      "BOOLEAN BOOL LOGICAL",
	row.Int:       "BIGINT INTEGER INT SMALLINT TINYINT LONG SHORT SIGNED INT1 INT2 INT4 INT8 INT16 INT32 INT64",
	row.Float:     "DOUBLE FLOAT REAL FLOAT4 FLOAT8 DECIMAL NUMERIC",
	row.Text:      "TEXT VARCHAR STRING CHAR CHARACTER BPCHAR NVARCHAR",
	row.Timestamp: "TIMESTAMP TIMESTAMPTZ DATETIME",
	row.Date:      "DATE",
	row.Interval:  "INTERVAL",
}

var missingTypes = strings.Fields("TIME TIMETZ BLOB JSON UUID HUGEINT UBIGINT UINTEGER USMALLINT UTINYINT STRUCT MAP BIT")

func (b *binder) columnType(name syntax.TypeName) row.Type {
	var known []string
	for t, spellings := range typeSpellings {
		names := strings.Fields(spellings)
		if slices.Contains(names, name.Name) {
			return row.Type(t)
		}
		known = append(known, names...)
	}
	const all = "the types are BOOLEAN, BIGINT, DOUBLE, TEXT, TIMESTAMP, DATE and INTERVAL"
	if slices.Contains(missingTypes, name.Name) {
		b.failHint(name, all, "the type %s is not supported", name.Name)
	}
	hint := suggest.Hint(name.Name, known)
	if hint == "" {
		hint = all
	}
	b.failHint(name, hint, "unknown type %s", name.Name)
	return row.Null
}

// castType refuses the casts that round in DuckDB and would not round here.
func (b *binder) castType(name syntax.TypeName) row.Type {
	t := b.columnType(name)
	if name.Name == "DECIMAL" || name.Name == "NUMERIC" {
		b.failHint(name, "use DOUBLE, and round(x, digits) to round", "a cast to %s is not supported", name.Name)
	}
	if name.Args != nil && t != row.Text {
		b.fail(name, "a cast to %s with a precision is not supported", name.Name)
	}
	return t
}
