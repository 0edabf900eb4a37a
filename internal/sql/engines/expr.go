package engines

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
)

// A gateway's functions are DuckDB's. Spark and Trino get only those that are known to mean the same there.
var (
	infix  = strings.Fields("+ - * = <> < <= > >= and or ||")
	shared = strings.Fields("coalesce nullif abs sqrt cbrt exp ln log2 pow sin cos tan asin acos atan atan2 sinh cosh tanh degrees radians " +
		"lower upper length")
	timeFields = strings.Fields("year quarter month day hour minute")
)

// bucketOrigin is Monday 2000-01-03, in seconds.
const bucketOrigin = 946857600

func (q *query) expr(e *expr.Expr, columns []string) string {
	switch e.Kind {
	case expr.KindColumn:
		return columns[e.Column]
	case expr.KindConst:
		return q.constant(e.Value, e.Type)
	}
	args := q.exprs(e.Args, columns)
	switch e.Kind {
	case expr.KindCast:
		return q.cast(e, args[0])
	case expr.KindCase:
		text := "(CASE"
		for ; len(args) > 1; args = args[2:] {
			text += " WHEN " + args[0] + " THEN " + args[1]
		}
		return text + " ELSE " + args[0] + " END)"
	}
	text := q.operator(e, args)
	if text == "" && q.Engine == DuckDB {
		text = duckDBCall(e, args)
	} else if text == "" {
		text = q.otherCall(e, args)
	}
	if text == "" {
		refuse("%s is not translated for %s", e.Func, q.Engine)
	}
	return text
}

func (q *query) operator(e *expr.Expr, args []string) string {
	switch name := e.Func; {
	case name == "neg":
		return "(- " + args[0] + ")"
	case name == "not":
		return "(NOT " + args[0] + ")"
	case name == "is_null":
		return "(" + args[0] + " IS NULL)"
	case name == "is_not_distinct":
		return "(" + args[0] + " IS NOT DISTINCT FROM " + args[1] + ")"
	case name == "in":
		return "(" + args[0] + " IN (" + strings.Join(args[1:], ", ") + "))"
	case q.Engine != DuckDB && name == "-" && !e.Args[0].Type.Numeric() && e.Args[1].Type != row.Interval,
		q.Engine != DuckDB && name == "+" && e.Type == row.Date:
		return "" // Differences of times, and days added to a date, have other types there.
	case slices.Contains(infix, name):
		return "(" + strings.Join(args, " "+strings.ToUpper(name)+" ") + ")"
	}
	return ""
}

func duckDBCall(e *expr.Expr, args []string) string {
	switch name := e.Func; {
	case (name == "like" || name == "ilike") && len(args) == 3:
		return name + "_escape(" + strings.Join(args, ", ") + ")"
	case name == "timezone":
		return "CAST(timezone(" + args[0] + ", " + args[1] + ") AS TIMESTAMPTZ)"
	case name == "from_local":
		return "timezone(" + args[0] + ", CAST(" + args[1] + " AS TIMESTAMP))"
	case len(args) == 1 && name[0] == '~':
		return "(~ " + args[0] + ")"
	case name == "like" || name == "ilike" || name[0] < 'a' || name[0] > 'z':
		return "(" + strings.Join(args, " "+strings.ToUpper(name)+" ") + ")"
	case e.Type == row.Timestamp:
		return "CAST(" + name + "(" + strings.Join(args, ", ") + ") AS TIMESTAMPTZ)"
	}
	return e.Func + "(" + strings.Join(args, ", ") + ")"
}

func (q *query) otherCall(e *expr.Expr, args []string) string {
	name, list, spark := e.Func, strings.Join(args, ", "), q.Engine == Spark
	ofTime := len(args) > 0 && e.Args[len(args)-1].Type == row.Timestamp
	switch {
	case name == "/" && e.Type == row.Float && spark:
		return "try_divide(" + list + ")" // Where a gateway gives an infinity, Spark would end the query.
	case name == "/" && e.Type == row.Float:
		return "(CAST(" + args[0] + " AS DOUBLE) / " + args[1] + ")"
	case name == "%" && e.Type == row.Int:
		return "(" + args[0] + " % nullif(" + args[1] + ", 0))"
	case name == "//" && e.Type == row.Int:
		return "(" + args[0] + map[bool]string{true: " DIV ", false: " / "}[spark] + "nullif(" + args[1] + ", 0))"
	case name == "floor" || name == "ceil":
		return "CAST(" + name + "(" + list + ") AS " + q.typeName(e.Type) + ")"
	case slices.Contains(shared, name), slices.Contains(timeFields, name) && ofTime, spark && (name == "greatest" || name == "least"),
		name == "round" && e.Args[len(args)-1].Kind == expr.KindConst, name == "round" && len(args) == 1:
		return name + "(" + list + ")"
	case name == "like" && len(args) == 2 && e.Args[1].Kind == expr.KindConst && !strings.Contains(e.Args[1].Value.S, `\`):
		return "(" + args[0] + " LIKE " + args[1] + ")"
	case name == "date_trunc" && ofTime && (slices.Contains(timeFields, e.Args[0].Value.S) || e.Args[0].Value.S == "week"):
		return name + "(" + list + ")"
	case name == "epoch" && ofTime && spark:
		return "(unix_micros(" + list + ") / 1e6)"
	case name == "epoch" && ofTime:
		return "to_unixtime(" + list + ")"
	case name == "time_bucket" && len(args) == 2 && ofTime && e.Args[0].Kind == expr.KindConst:
		return q.bucket(e.Args[0].Value.Span(), args[1])
	}
	return ""
}

func (q *query) bucket(width row.Span, t string) string {
	seconds := width.Length() / row.Second
	if width.Months != 0 || width.Length()%row.Second != 0 {
		return ""
	}
	if q.Engine == Spark {
		return fmt.Sprintf("timestamp_seconds(unix_seconds(%[1]s) - pmod(unix_seconds(%[1]s) - %d, %d))", t, bucketOrigin, seconds)
	}
	const origin = "TIMESTAMP '2000-01-03 00:00:00.000000'"
	return fmt.Sprintf("date_add('second', CAST(floor(date_diff('second', %[1]s, date_trunc('second', %[2]s)) / %[3]de0) AS BIGINT) * %[3]d, %[1]s)", origin, t, seconds)
}

func (q *query) cast(e *expr.Expr, arg string) string {
	from, to := e.Args[0].Type, e.Type
	isTime := func(t row.Type) bool { return t == row.Timestamp || t == row.Date }
	switch {
	case from == row.Float && to == row.Int && q.Engine == Spark:
		arg = "rint(" + arg + ")"
	case q.Engine == DuckDB, from == row.Int, from == row.Bool, isTime(from) && isTime(to):
	default:
		refuse("%s converts %s to %s in another way", q.Engine, from, to)
	}
	if e.Try {
		return "TRY_CAST(" + arg + " AS " + q.typeName(to) + ")"
	}
	return "CAST(" + arg + " AS " + q.typeName(to) + ")"
}

func (e Engine) now() string {
	if e == Trino {
		return "localtimestamp(6)"
	}
	return "now()"
}

func (e Engine) constant(v row.Value, t row.Type) string {
	switch v.Type {
	case row.Null:
		if e.typeName(t) == "" {
			return "NULL"
		}
		return "CAST(NULL AS " + e.typeName(t) + ")"
	case row.Float:
		return float(v.Float())
	case row.Text:
		return e.textOf(v.S)
	case row.Date:
		return "DATE '" + v.String() + "'"
	case row.Timestamp:
		return "CAST('" + time.UnixMicro(v.I).UTC().Format("2006-01-02 15:04:05.000000") + "' AS " + e.typeName(t) + ")"
	case row.Interval:
		return e.interval(v)
	}
	return v.String()
}

// float has an exponent, without which every engine would read a DECIMAL.
func float(x float64) string {
	switch {
	case math.IsNaN(x):
		return "CAST('NaN' AS DOUBLE)"
	case math.IsInf(x, 0):
		return "CAST('" + map[bool]string{true: "-"}[x < 0] + "Infinity' AS DOUBLE)"
	}
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if !strings.Contains(text, "e") {
		text += "e0"
	}
	return text
}

func (e Engine) interval(v row.Value) string {
	switch span := v.Span(); {
	case e == DuckDB:
		return "INTERVAL '" + v.String() + "'"
	case span.Months == 0 && span.Micros%row.Second == 0:
		return fmt.Sprintf("INTERVAL '%d' SECOND", span.Length()/row.Second)
	case span.Days == 0 && span.Micros == 0:
		return fmt.Sprintf("INTERVAL '%d' MONTH", span.Months)
	}
	refuse("%s has no INTERVAL '%s'", e, v)
	return ""
}
