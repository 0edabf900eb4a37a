package engines

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

const trinoSchema = "crocoedge"

// table is a synced relation as the engine knows it.
type table struct {
	name    string
	columns row.Schema
}

// location returns an upstream's address as the engine spells it, without a closing slash.
func (e Engine) location(address string) (string, error) {
	scheme, rest, isURL := strings.Cut(address, "://")
	switch scheme = strings.ToLower(scheme); {
	case !isURL:
		rest = address
	case scheme == "file":
		parsed, err := url.Parse(address)
		if err != nil {
			return "", err
		}
		rest = parsed.Path
	case scheme == "http" || scheme == "https":
		return "", fmt.Errorf("no engine can list files over HTTP: give --url the directory or bucket in which the server keeps them")
	default:
		if scheme == "s3" || scheme == "s3a" {
			scheme = map[Engine]string{DuckDB: "s3", Spark: "s3a", Trino: "s3"}[e]
		}
		return scheme + "://" + strings.TrimRight(rest, "/"), nil
	}
	path, err := filepath.Abs(rest)
	if path = strings.TrimRight(filepath.ToSlash(path), "/"); e != DuckDB {
		path = "file://" + path
	}
	return path, err
}

// tableName keeps to what a metastore takes.
func (e Engine) tableName(name string) string {
	return strings.Map(func(r rune) rune {
		if e == DuckDB || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

func (s *script) addTable(r *catalog.Relation) {
	if s.text.WriteString("\n"); !r.Sync {
		s.comment("%s is not synced.", r.Name)
		return
	}
	t := &table{name: s.quote(s.names.unique(s.tableName(r.Name)))}
	for _, c := range slices.Concat(r.Columns, row.Schema{{Name: "_gateway", Type: row.Text}, {Name: "_store", Type: row.Text}}) {
		if s.typeName(c.Type) == "" {
			s.comment("The column %s is left out, since %s cannot read its type, %s.", c.Name, s.Engine, c.Type)
		} else {
			t.columns = append(t.columns, c)
		}
	}
	daily := r.TimeColumn >= 0
	if daily {
		t.columns = append(t.columns, row.Column{Name: "dt", Type: row.Date})
	}
	s.tables[r.Name] = t
	// The binder admits only names that are their own folder's.
	switch folder := s.root + "/" + r.Name; s.Engine {
	case DuckDB:
		s.duckDBTable(t, folder, daily)
	case Spark:
		s.statement("%s %s (%s)\nUSING parquet OPTIONS (path %s)", s.createView(), t.name, s.declare(t.columns), s.textOf(escape(folder, `\*?[]{}`, `\`, "")))
	case Trino:
		s.trinoTable(t, folder, daily)
	}
}

// duckDBTable starts from the declared columns, so that one which no file has yet reads as NULL.
func (s *script) duckDBTable(t *table, folder string, daily bool) {
	files, options := "/*.parquet", "hive_partitioning = false"
	if daily {
		files, options = "/dt=*/*.parquet", "hive_partitioning = true, hive_types = {'dt': DATE}"
	}
	var columns, nulls []string
	for _, c := range t.columns {
		name := s.quote(c.Name)
		columns = append(columns, fmt.Sprintf("TRY_CAST(%s AS %s) AS %[1]s", name, s.typeName(c.Type)))
		nulls = append(nulls, "NULL AS "+name)
	}
	s.statement("%s %s AS\nSELECT %s\nFROM (SELECT * FROM read_parquet(%s, union_by_name = true, %s)\n  UNION ALL BY NAME SELECT %s WHERE false)",
		s.createView(), t.name, strings.Join(columns, ",\n  "), s.textOf(escape(folder, "*?[", "[", "]")+files), options, strings.Join(nulls, ", "))
}

func (s *script) trinoTable(t *table, folder string, daily bool) {
	s.statement("DROP TABLE IF EXISTS %s", t.name)
	options := "format = 'PARQUET', external_location = " + s.textOf(folder)
	if daily {
		options += ", partitioned_by = ARRAY['dt']"
	}
	s.statement("CREATE TABLE %s (%s)\nWITH (%s)", t.name, s.declare(t.columns), options)
	if daily {
		s.statement("CALL system.sync_partition_metadata('%s', '%s', 'ADD')", trinoSchema, strings.ToLower(strings.Trim(t.name, `"`)))
	}
}

func (e Engine) declare(columns row.Schema) string {
	var list []string
	for _, c := range columns {
		list = append(list, e.quote(c.Name)+" "+e.typeName(c.Type))
	}
	return strings.Join(list, ", ")
}

// escape wraps each character of a path that a glob would act on.
func escape(path, special, before, after string) string {
	var to strings.Builder
	for _, r := range path {
		if strings.ContainsRune(special, r) {
			to.WriteString(before + string(r) + after)
		} else {
			to.WriteRune(r)
		}
	}
	return to.String()
}

// typeName is empty for a type that the engine cannot read from Parquet.
func (e Engine) typeName(t row.Type) string {
	switch {
	case t == row.Null:
		return "INTEGER"
	case t == row.Interval && e != DuckDB:
		return ""
	case t == row.Text:
		return map[Engine]string{DuckDB: "VARCHAR", Spark: "STRING", Trino: "VARCHAR"}[e]
	case t == row.Timestamp:
		return map[Engine]string{DuckDB: "TIMESTAMPTZ", Spark: "TIMESTAMP", Trino: "TIMESTAMP(6)"}[e]
	}
	return t.String()
}

func (e Engine) quote(name string) string {
	mark := `"`
	if e == Spark {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// sparkText also hides ${...}, which Spark would replace with a setting.
var sparkText = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "$", `\u0024`, ";", `\u003B`, "\n", `\n`)

func (e Engine) textOf(text string) string {
	if e == Spark {
		return "'" + sparkText.Replace(text) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
