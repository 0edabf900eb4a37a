package bind

import (
	"slices"
	"strconv"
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

// castType refuses a precision that would be ignored.
func (b *binder) castType(name syntax.TypeName) row.Type {
	t := b.columnType(name)
	if name.Args != nil && t != row.Text && !isDecimal(name) {
		b.fail(name, "a cast to %s with a precision is not supported", name.Name)
	}
	return t
}

func isDecimal(name syntax.TypeName) bool { return name.Name == "DECIMAL" || name.Name == "NUMERIC" }

// decimalPlaces returns s of DECIMAL(p, s), with DuckDB's defaults.
func (b *binder) decimalPlaces(name syntax.TypeName) int {
	switch len(name.Args) {
	case 0:
		return 3
	case 1:
		return 0
	}
	places, err := strconv.Atoi(name.Args[1])
	if err != nil || len(name.Args) > 2 || places > maxPlaces {
		b.fail(name, "%s takes a width and up to %d places", name.Name, maxPlaces)
	}
	return places
}
