package expr

import (
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// operand reads Go values as SQL: a string is quoted text, and nil is NULL.
func operand(x any) *Expr {
	switch x := x.(type) {
	case *Expr:
		return x
	case bool:
		return Const(row.BoolValue(x))
	case int:
		return Const(row.IntValue(int64(x)))
	case int64:
		return Const(row.IntValue(x))
	case float64:
		return Const(row.FloatValue(x))
	case string:
		return Literal(x)
	}
	return Const(row.Value{})
}

func tryCall(name string, args ...any) (*Expr, error) {
	operands := make([]*Expr, len(args))
	for i, arg := range args {
		operands[i] = operand(arg)
	}
	return Call(name, operands...)
}

func call(name string, args ...any) *Expr { return must(tryCall(name, args...)) }

func as(x any, to row.Type) *Expr { return must(Cast(operand(x), to, false)) }

var oneRow = &row.Batch{Weights: []int64{1}}

func TestRightValues(t *testing.T) {
	at := func(s string) *Expr { return as(s, row.Timestamp) }
	leap, overflow := at("2024-02-29 13:45:10.25"), call("+", int64(math.MaxInt64), 1)
	const overflows = "cannot compute (9223372036854775807 + 1): overflow: the result is out of range for BIGINT"
	for _, c := range []struct {
		e    *Expr
		want string
	}{
		{call("/", 7, 2), "3.5"},
		{call("/", 1.0, 0), "inf"},
		{call("//", -7, 2), "-3"},
		{call("//", 1, 0), "NULL"},
		{call("%", -7, 2), "-1"},
		{call("^", 2, 10), "1024.0"},
		{call("abs", "-1.5"), "1.5"},
		{call("round", 2.5), "3.0"},
		{call("round", -1250, -2), "-1300"},
		{call("log10", 1000), "3.0"},
		{call("sqrt", -1), "cannot compute sqrt(-1.0): the argument must not be negative"},
		{call("=", math.NaN(), math.NaN()), "true"},
		{call(">", math.NaN(), math.Inf(1)), "true"},
		{call("in", 1, 2, nil), "NULL"},
		{call("in", 1, nil, 1.0), "true"},
		{call("is_not_distinct", nil, nil), "true"},
		{call("greatest", 1, nil, 2.5), "2.5"},
		{call("nullif", 2, 2.0), "NULL"},
		{call("and", nil, false), "false"},
		{call("or", nil, false), "NULL"},
		{overflow, overflows},
		{call("and", call(">", overflow, 0), false), "false"},
		{call("or", true, call(">", overflow, 0)), "true"},
		{call("and", nil, call(">", overflow, 0)), overflows},
		{call("if", false, overflow, 2), "2"},
		{call("if", call(">", overflow, 0), 1, 2), overflows},
		{call("coalesce", nil, 3, overflow), "3"},
		{call("coalesce", overflow, 3), overflows},
		{call("is_null", overflow), overflows},
		{must(Cast(overflow, row.Float, true)), overflows},
		{must(Cast(Literal("x"), row.Int, true)), "NULL"},
		{as(2.5, row.Int), "2"},
		{as("2.5", row.Int), "3"},
		{as(float64(1<<63), row.Int), "cannot convert 9.223372036854776e+18 to BIGINT: it is out of range"},
		{as("1.5 days", row.Interval), "1 day 12:00:00"},
		{at("2024-01-02T03:04:05+05:30"), "2024-01-01 21:34:05+00"},
		{call("+", leap, "1 year"), "2025-02-28 13:45:10.25+00"},
		{call("-", at("2023-12-31"), "1 month 2 days"), "2023-11-28 00:00:00+00"},
		{call("+", at("2023-03-01"), "1 month -3 hours"), "2023-03-28 21:00:00+00"},
		{call("+", at("2023-01-30 23:59"), "1 month 3 hours"), "2023-03-01 02:59:00+00"},
		{call("-", leap, "2024-02-27"), "2 days 13:45:10.25"},
		{call("time_bucket", "1 hour", at("1969-12-31 23:59")), "1969-12-31 23:00:00+00"},
		{call("time_bucket", "1 week", leap), "2024-02-26 00:00:00+00"},
		{call("time_bucket", "3 months", as("2024-02-29", row.Date)), "2024-01-01"},
		{call("time_bucket", "1 day", leap, as("6 hours", row.Interval)), "2024-02-29 06:00:00+00"},
		{call("time_bucket", "1 day", at("2026-03-29 21:59"), "Europe/Berlin"), "2026-03-28 23:00:00+00"},
		{call("time_bucket", "1 day", at("2026-03-29 22:00"), "Europe/Berlin"), "2026-03-29 22:00:00+00"},
		{call("timezone", "Asia/Kolkata", leap), "2024-02-29 19:15:10.25+00"},
		{call("date_trunc", "quarter", leap), "2024-01-01 00:00:00+00"},
		{call("date_part", "dow", leap), "4"},
		{call("date_part", "epoch", leap), "1709214310.25"},
		{call("date_diff", "month", "2024-01-31", "2024-02-01"), "1"},
		{call("strftime", "%a %-d %b %I:%M %p %n", leap), "Thu 29 Feb 01:45 PM 250000000"},
		{call("strptime", "29/02/24 1:05 pm", "%d/%m/%y %I:%M %p"), "2024-02-29 13:05:00+00"},
		{call("||", "n=", 1), "n=1"},
		{call("concat_ws", "-", "a", nil, 1.0), "a-1.0"},
		{call("substr", "日本語", -2, 1), "本"},
		{call("split_part", "a/b/c", "/", -1), "c"},
		{call("lpad", "7", 4, "ab"), "aba7"},
		{call("repeat", "ab", 1<<20), "cannot compute repeat('ab', 1048576): the result would be longer than 1 MiB"},
		{call("like", "50%", "5_!%", "!"), "true"},
		{call("ilike", "ÉaAb", "é%ab"), "true"},
		{call("regexp_replace", "a1b22", `(\d+)`, `<\1>`, "g"), "a<1>b<22>"},
	} {
		out, faults := Compile(c.e).Eval(oneRow)
		got := "NULL"
		if len(faults) > 0 {
			got = faults[0].Cause
		} else if !out.IsNull(0) {
			got = as(Const(out.Value(0)), row.Text).Value.S
		}
		if got != c.want {
			t.Errorf("%s gave %s, want %s", c.e, got, c.want)
		}
	}
}

func TestMistakesAreRefusedWhenBound(t *testing.T) {
	ts, s := Column(0, row.Timestamp), Column(1, row.Text)
	for want, args := range map[string][]any{
		"sqrt cannot take (TEXT); it takes (DOUBLE)":     {"sqrt", s},
		"operator + cannot take (TEXT, BIGINT)":          {"+", s, 1},
		"cannot convert 'noon' to TIMESTAMP":             {"<", ts, "noon"},
		"cannot convert '30' to INTERVAL":                {"+", ts, "30"},
		"cannot use 'Mars/Base': unknown time zone":      {"time_bucket", "1 day", ts, "Mars/Base"},
		"cannot use 'Local'":                             {"timezone", "Local", ts},
		"a bucket width must be positive":                {"time_bucket", "0 days", ts},
		"cannot use 'fortnight': unknown date part":      {"date_part", "fortnight", ts},
		`unknown format code "%Q"`:                       {"strftime", ts, "%Q"},
		"bad regular expression: missing closing )":      {"regexp_replace", s, "(", "", "g"},
		"repeats too much":                               {"regexp_matches", s, "(abcdefghij){1000}"},
		"at most 4096 bytes":                             {"like", s, strings.Repeat("%", 4097)},
		"ends with its escape":                           {"like", s, "a!", "!"},
		"results of CASE: cannot mix TEXT and TIMESTAMP": {"if", true, s, ts},
		"condition of CASE: expected BOOLEAN, not TEXT":  {"if", s, 1, 2},
	} {
		if _, err := tryCall(args[0].(string), args[1:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
	if _, err := Call("sqrtt"); !errors.Is(err, ErrUnknownFunction) {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestSpellingIsCanonical(t *testing.T) {
	x, ts := Column(3, row.Int), Column(0, row.Timestamp)
	for want, same := range map[string][2]*Expr{
		"(CAST(#3 AS DOUBLE) <> 2.0)":         {call("!=", x, 2.0), call("<>", x, call("/", 4, 2))},
		"coalesce(#3, NULL::BIGINT)":          {call("IFNULL", x, nil), call("coalesce", x, as(nil, row.Int))},
		"hour(#0)":                            {call("date_part", "hours", ts), call("hour", ts)},
		"(#0 + INTERVAL '01:00:00')":          {call("date_add", ts, "1h"), call("+", ts, call("to_hours", 1))},
		`(CAST(#3 AS TEXT) || 'it''s \\ \n')`: {call("||", x, "it's \\ \n"), call("||", x, call("lower", "IT'S \\ \n"))},
	} {
		if same[0].String() != want || same[1].String() != want || !Equal(same[0], same[1]) || Equal(same[0], call("neg", x)) {
			t.Errorf("got %s and %s, want %s twice", same[0], same[1], want)
		}
	}
}

func TestWhatBoundsRelyOn(t *testing.T) {
	ts, x := Column(0, row.Timestamp), Column(1, row.Float)
	for _, c := range []struct {
		e                  *Expr
		monotone, canFault bool
	}{
		{call("time_bucket", "1 day", ts, "Europe/Berlin"), true, false},
		{call("date_trunc", "month", ts), true, false},
		{call("round", x, 1), true, false},
		{call("+", ts, "1 day"), true, true},
		{call("+", ts, "1 month"), false, true},
		{call("*", x, -1), false, false},
		{call("+", x, x), false, false},
		{call("hour", ts), false, false},
		{call("like", Column(2, row.Text), "a%"), false, false},
	} {
		if _, monotone := c.e.Monotone(); monotone != c.monotone || c.e.CanFault() != c.canFault {
			t.Errorf("%s: monotone %t, can fault %t", c.e, monotone, c.e.CanFault())
		}
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/functions.md")))
	operators := " and or not neg in is_null is_not_distinct like ilike "
	for _, name := range Functions() {
		if !strings.Contains(operators, " "+name+" ") && !strings.Contains(page, "`"+name+"`") && !strings.Contains(page, "`"+name+"(") {
			t.Errorf("%s is not in docs/functions.md", name)
		}
	}
}
