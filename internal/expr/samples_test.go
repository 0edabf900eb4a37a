package expr

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func valuesOf[T any](box func(T) row.Value, items ...T) []row.Value {
	values := make([]row.Value, len(items))
	for i, item := range items {
		values[i] = box(item)
	}
	return values
}

func texts(items ...string) []row.Value { return valuesOf(row.TextValue, items...) }

func converted(to row.Type, items ...string) []row.Value {
	return valuesOf(func(s string) row.Value { return must(Cast(Literal(s), to, false)).Value }, items...)
}

// edges holds awkward values of each type.
func edges(t row.Type) []row.Value {
	switch t {
	case row.Bool:
		return valuesOf(row.BoolValue, false, true)
	case row.Int:
		return valuesOf(row.IntValue, 0, 1, -1, 2, -2, 3, 5, -7, 12, 25, -150, 63, 64, 2024, 1<<53+1, math.MaxInt64, math.MinInt64)
	case row.Float:
		return valuesOf(row.FloatValue, 0, math.Copysign(0, -1), 1, -1, 0.5, 1.5, 2.5, -2.5, 0.1, 2.675, 1000, 1e-4, 1e-5, 1e15, 1e16,
			5e-324, 1<<63, -(1 << 63), 1e300, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN())
	case row.Text:
		return texts("", "a", "A", "ab", "abcabc", "a,b,,c", ",", " a b ", "\ta\u00a0", "Straße", "日本語", "É", "%", "a%", "_b%c", "it's", "a\nb")
	case row.Timestamp:
		return converted(t, "1970-01-01", "1969-12-31 23:59:59.9995", "2000-01-03", "2000-01-01 00:00:01", "2024-02-29 12:00:00.5",
			"2023-01-31 23:30", "2023-01-30 23:59", "2026-03-29 01:00", "2026-03-29 22:30", "2026-10-25 00:30", "2026-10-25 01:30",
			"2021-01-03 10:00", "2018-11-04 03:30", "2006-10-29 02:45", "2024-12-30", "1900-03-01")
	case row.Date:
		return converted(t, "1970-01-01", "1969-12-31", "2000-01-01", "2024-02-29", "2023-03-31", "2021-01-03", "1582-10-10", "0001-01-01")
	case row.Interval:
		return converted(t, "0 seconds", "1 us", "1 second", "7 minutes", "1 hour", "-90 minutes", "24 hours", "1 day", "3 days", "1 week",
			"30 days", "1 month", "-1 month", "5 months", "1 year", "1 month 2 days 3 hours", "1 month -1 day", "-14 months -00:00:01.5005")
	}
	return []row.Value{{}}
}

// extremes holds values that no sensor sends, and that must still do no harm.
func extremes(t row.Type) []row.Value {
	switch t {
	case row.Timestamp:
		return valuesOf(row.TimestampValue, math.MinInt64, math.MinInt64+row.Hour, math.MaxInt64, math.MaxInt64-row.Hour, -1971*366*row.Day)
	case row.Date:
		return valuesOf(row.DateValue, math.MinInt32, math.MaxInt32, -800_000)
	case row.Interval:
		return valuesOf(row.IntervalValue, row.Span{Months: math.MaxInt32}, row.Span{Days: math.MaxInt32}, row.Span{Days: 1e8},
			row.Span{Micros: math.MaxInt64}, row.Span{Months: math.MinInt32, Days: math.MinInt32, Micros: math.MinInt64})
	case row.Text:
		return texts("\xff\x00", "(", "%-", `\`, "1e32767", "2024-", strings.Repeat("9", 5000))
	}
	return edges(t)
}

func randomValue(random *rand.Rand, t row.Type) row.Value {
	switch t {
	case row.Int:
		return row.IntValue(int64(random.Uint64()) >> random.IntN(64))
	case row.Float:
		return row.FloatValue(random.NormFloat64() * math.Pow10(random.IntN(9)-3))
	case row.Timestamp:
		return row.TimestampValue(random.Int64N(60 * 365 * row.Day))
	case row.Date:
		return row.DateValue(random.Int64N(40_000) - 10_000)
	case row.Text:
		var s strings.Builder
		for range random.IntN(6) {
			s.WriteString(pick(random, []string{"a", "b", "B", "é", "%", "_", " ", ","}))
		}
		return row.TextValue(s.String())
	}
	return pick(random, edges(t))
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// meaningful returns values for an argument that arbitrary ones would hardly exercise, or nil.
func meaningful(e *Expr, arg int) []row.Value {
	name, t := e.Func, e.Args[arg].Type
	switch {
	case e.Kind == KindCast && t == row.Text:
		return texts(castTexts[e.Type]...)
	case name == "date_part" && arg == 0:
		return texts(append(slices.Sorted(maps.Keys(parts)), "dow", "DOY", "mins", "nonsense")...)
	case (name == "date_trunc" || name == "date_diff") && arg == 0:
		return texts("us", "ms", "second", "minute", "HOUR", "day", "week", "month", "quarter", "year", "decade", "century", "millennium", "nonsense")
	case (name == "time_bucket" || name == "timezone" || name == "from_local") && t == row.Text:
		return texts("UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Sao_Paulo", "America/St_Johns", "Australia/Lord_Howe", "Mars/Base")
	case name == "strftime" && t == row.Text:
		return texts("%a %A %b %B %h %p %z %Z %%", "%d %m %y %Y %G %H %I %M %S", "%n", "%f %g %j %U %W %V %u %w", "%-d %-m %-y %-H %-I %-M %-S %-j", "%c|%x|%X|%T", "%Q", "%")
	case strings.HasSuffix(name, "strptime") && arg == 0:
		return texts("2024-02-29", "2023-02-29", " 2024-2-9 ", "29/02/68 1:05 pm", "01/12/69 12:00 AM", "2024-02-29T23:59:59.12+05:30", "Thu, 29  feb 2024", "2024 060", "2024-07-01 12 Europe/Berlin")
	case strings.HasSuffix(name, "strptime"):
		return texts("%Y-%m-%d", "%d/%m/%y %I:%M %p", "%xT%X.%f%z", "%a, %d %b %Y", "%Y %j", "%x %H %Z")
	case strings.HasPrefix(name, "regexp_") && arg == 1:
		return texts("a", "(a)(b)?", "^(.)", "(b*)", "(A.B)", "([^,]+)$", "()", "(")
	case name == "regexp_replace" && arg == 2:
		return texts("", "x", `<\0>`, `\\`, "$1")
	case name == "regexp_replace" && arg == 3:
		return texts("", "g", "gi", "l")
	case strings.HasPrefix(name, "regexp_") && arg > 1 && t == row.Text:
		return texts("", "i", "is", "l", "?")
	case name == "regexp_extract" && arg == 2:
		return valuesOf(row.IntValue, 0, 1, 2, 10)
	case strings.HasSuffix(name, "like") && arg == 2:
		return texts("", "a", "!", "ab")
	case strings.HasPrefix(name, "make_") && len(e.Args) > 1:
		return [][]row.Value{
			valuesOf(row.IntValue, 1970, 2023, 2024), valuesOf(row.IntValue, 1, 2, 2, 12, 13), valuesOf(row.IntValue, 0, 1, 15, 29, 31),
			valuesOf(row.IntValue, 0, 12, 23, 24), valuesOf(row.IntValue, 0, 30, 59, 60), valuesOf(row.FloatValue, 0, 1.5, 59.999999, 60, 61),
		}[arg]
	case t == row.Int && (e.Type == row.Text && e.Kind == KindCall || arg == 1 && (name == "round" || name == "trunc")):
		return valuesOf(row.IntValue, -20, -7, -3, -2, -1, 0, 1, 2, 3, 4, 7, 20)
	}
	return nil
}

var castTexts = map[row.Type][]string{
	row.Bool:  {"true", "F", "yes", "N", "1", "0", "2", " true", "on", ""},
	row.Int:   {"0", " -12 ", "+5", "007", "1.5", "2.5", "-2.5", "1.49", ".5", "5.", "1e3", "15e-1", "1e19", "1_000", "_1", "0x1F", "0b11", "0o7", "-0x1", "9223372036854775807", "9223372036854775808", "-9223372036854775808.4", "1 2", "", "-", ".", "1e", "abc"},
	row.Float: {"1", " -1.5e3 ", "+.5", "5.", "1_0.5", "inf", "-Infinity", "NaN", "-nan", "1e400", "1e-400", "0x10", "1e", "", "1,5", "abc"},
	row.Timestamp: {"2024-02-29", "2023-02-29", "2024/1/2 3:04", "2024-01-02T03:04:05Z", "2024-01-02 03:04:05.1234567", "2024-01-02 03:04:05+05:30",
		"2024-01-02 03:04:05-0800", "2024-01-02 03:04:05+01", "2024-01-02 24:00:00", "2024-01-02 25:00:00", "2024-01-02 03:60:00", "2024-01-02 03",
		"2024-07-01 12:00:00 Europe/Berlin", "2026-03-29 02:30:00 Europe/Berlin", "2026-10-25 02:30:00 Europe/Berlin", "2024-01-02 03:04:05 UTC",
		"2024-01-02 03:04:05 Mars/Base", " 2024-01-02 ", "epoch", "0044-03-15 (BC) 12:00:00", "12345-01-01", "20240102", "", "1700000000"},
	row.Date: {"2024-02-29", "2023-02-29", "2024/1/2", "2024-01/02", "24-01-02", "2024-01-02 23:00:00-05", "2024-01-02x", "0044-03-15 (BC)", "-0044-03-15", "epoch", "2024-13-01", ""},
	row.Interval: {"1 hour", "1h", "1h30m", "1.5 hours", "1.5 days", "1.5 weeks", "1.5 months", "1.3 years", "1.5 quarters", "-1.25 seconds", "2.5 ms", "2 MINS ago", "@ 1 day",
		"1 day 02:30:00", "-01:02:03.5", "100:00", "1 year 2 mons -3 days", "5", "2.5", "1 decade", "1 fortnight", "hour", "1 day 2", "3000000000 days", ""},
}

// everyForm returns each overload and cast, applied to columns.
func everyForm() []*Expr {
	var all []*Expr
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for _, f := range functions[name] {
			if slices.Contains(f.params, row.Null) {
				continue
			}
			var args []*Expr
			for i := range len(f.params) + int(bit(f.variadic)) {
				args = append(args, Column(i, f.param(i)))
			}
			all = append(all, must(Call(name, args...)))
		}
	}
	for _, from := range valueTypes {
		for _, to := range valueTypes {
			if casts[from][to] != nil {
				all = append(all, must(Cast(Column(0, from), to, false)))
			}
		}
	}
	return all
}

// sampleRows returns arguments for e. A lone argument takes every edge value.
func sampleRows(random *rand.Rand, e *Expr, count int, extreme bool) [][]row.Value {
	rows := make([][]row.Value, count)
	for a, arg := range e.Args {
		pool := meaningful(e, a)
		free := pool == nil
		if free {
			pool = edges(arg.Type)
		}
		if extreme {
			pool = append(pool, extremes(arg.Type)...)
		}
		for i := range rows {
			v := pick(random, pool)
			switch n := random.IntN(20); {
			case len(e.Args) == 1 && i < len(pool):
				v = pool[i]
			case n == 0:
				v = row.Value{}
			case free && (n < 7 || len(e.Args) == 1):
				v = randomValue(random, arg.Type)
			}
			rows[i] = append(rows[i], v)
		}
	}
	return rows
}
