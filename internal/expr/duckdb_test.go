//go:build integration

package expr

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/row"
)

// trial is one call, and what this package makes of it.
type trial struct {
	e    *Expr
	args []row.Value
	got  row.Value
	err  error
}

func TestEveryFunctionAgreesWithDuckDB(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 5))
	var trials []trial
	var script strings.Builder
	script.WriteString(".bail off\nSET TimeZone = 'UTC'; SET threads = 1;\n")
	for _, e := range everyForm() {
		seen := map[string]bool{}
		for _, args := range sampleRows(random, e, 150*max(1, len(e.Args)), false) {
			call := duckCall(e, args)
			if e.Kind == KindConst || seen[call] || knownDifference(e, args) {
				continue
			}
			seen[call] = true
			got, err := Apply(e, args)
			fmt.Fprintf(&script, "SELECT %d, %s;\n", len(trials), duckResult(call, e.Type))
			trials = append(trials, trial{e, args, got, err})
		}
	}
	answers, wrong, compared := askDuckDB(t, script.String()), map[*Expr]int{}, map[*Expr]bool{}
	for i, c := range trials {
		want, answered := answers[i]
		compared[c.e] = compared[c.e] || answered && want != "NULL"
		if !answered && c.err != nil || answered && c.err == nil && agrees(c, want) {
			continue
		}
		if wrong[c.e]++; wrong[c.e] <= 4 {
			t.Errorf("%s: got %q, %v; DuckDB gives %q (answered: %t)", c.e.on(c.args), c.got, c.err, want, answered)
		}
	}
	for e, ok := range compared {
		if !ok {
			t.Errorf("DuckDB gave no value for any call of %s", e)
		}
	}
	t.Logf("%d calls, of which DuckDB refused %d", len(trials), len(trials)-len(answers))
}

// askDuckDB returns the answers by number. A statement that fails has none.
func askDuckDB(t *testing.T, script string) map[int]string {
	command := exec.Command("duckdb", "-batch", "-list", "-noheader", "-init", "/dev/null")
	command.Stdin = strings.NewReader(script)
	out, err := command.Output()
	if len(out) == 0 {
		t.Fatalf("duckdb gave no answers: %v", err)
	}
	answers := map[int]string{}
	for line := range bytes.Lines(out) {
		number, answer, _ := strings.Cut(strings.TrimSpace(string(line)), "|")
		if answer != "NULL" {
			answer = "=" + string(must(hex.DecodeString(answer)))
		}
		answers[must(strconv.Atoi(number))] = answer
	}
	return answers
}

func duckType(t row.Type) string {
	if t == row.Timestamp {
		return "TIMESTAMPTZ"
	}
	return t.String()
}

// duckResult spells a result as text, in hexadecimal so that it stays on one line.
func duckResult(call string, t row.Type) string {
	if t == row.Timestamp {
		call = "(" + call + ")::TIMESTAMPTZ"
	}
	return "hex((" + call + ")::TEXT)"
}

func asDuckText(v row.Value) string { return asText([]*Expr{Const(v)})[0].Value.S }

func duckCall(e *Expr, args []row.Value) string {
	list := make([]string, len(args))
	for i, v := range args {
		list[i] = "NULL"
		if !v.IsNull() {
			list[i] = "'" + strings.ReplaceAll(asDuckText(v), "'", "''") + "'"
		}
		list[i] = "(" + list[i] + "::" + duckType(e.Args[i].Type) + ")"
		if takesInteger(e, i) {
			list[i] += "::INTEGER"
		}
	}
	name := e.Func
	switch {
	case e.Kind == KindCast:
		return list[0] + "::" + duckType(e.Type)
	case name == "from_local":
		return "timezone(" + list[0] + ", " + list[1] + "::TIMESTAMP)"
	case name == "neg":
		return "-" + list[0]
	case name == "not" || name == "~":
		return name + list[0]
	case name == "is_null":
		return list[0] + " IS NULL"
	case name == "is_not_distinct":
		return strings.Join(list, " IS NOT DISTINCT FROM ")
	case name == "in":
		return list[0] + " IN (" + strings.Join(list[1:], ", ") + ")"
	case strings.HasSuffix(name, "like") && len(list) == 3:
		name += "_escape"
	case isSymbol(name) || slices.Contains([]string{"and", "or", "like", "ilike"}, name):
		return strings.Join(list, " "+name+" ")
	}
	return name + "(" + strings.Join(list, ", ") + ")"
}

// takesInteger reports whether DuckDB wants 32 bits where we take a BIGINT.
func takesInteger(e *Expr, arg int) bool {
	return e.Args[arg].Type == row.Int && (e.Type == row.Date ||
		arg > 0 && slices.Contains([]string{"round", "trunc", "lpad", "rpad", "regexp_extract"}, e.Func))
}

// approximate lists the functions whose last digits depend on the maths library.
var approximate = strings.Fields("exp ln log log2 pow cbrt sin cos tan asin acos atan atan2 sinh cosh tanh")

func agrees(c trial, want string) bool {
	if c.got.IsNull() || want == "NULL" {
		return c.got.IsNull() && want == "NULL"
	}
	want = strings.Replace(want[1:], "-nan", "nan", 1)
	if asDuckText(c.got) == want {
		return true
	}
	x, err := strconv.ParseFloat(want, 64)
	return err == nil && slices.Contains(approximate, c.e.Func) && math.Abs(c.got.Float()-x) <= 1e-13*math.Abs(x)
}

// knownDifference leaves out the cases that docs/functions.md lists as different.
func knownDifference(e *Expr, args []row.Value) bool {
	has := func(test func(row.Value) bool) bool { return slices.ContainsFunc(args, test) }
	beyond := func(limit float64) bool {
		return has(func(v row.Value) bool { return v.Type == row.Int && math.Abs(v.Float()) > limit })
	}
	switch e.Func {
	case "":
		return e.Kind == KindCast && slices.Contains([]string{" 2024-01-02 ", "2024-01-02x", "2.5", "1 day 2"}, args[0].S) && e.Type >= row.Timestamp
	case "*", "to_seconds", "to_milliseconds":
		return e.Type == row.Interval && beyond(math.MaxInt32)
	case "epoch_ms", "make_timestamp":
		return beyond(1 << 52)
	case "-":
		return e.Type == row.Interval && has(func(v row.Value) bool { return v.Type == row.Timestamp && v.I < 0 && v.I%1000 != 0 })
	case "round", "trunc":
		return len(args) == 2 && args[1].I < 0 && (beyond(9e18) || !finite(args[0]))
	case "greatest", "least":
		return e.Type == row.Interval && has(func(v row.Value) bool { return !monthFree(v) || v.Span().Micros >= row.Day })
	case "like", "ilike":
		return len(args) == 3 && (errors.Is(checkLike(args[1].S, args[2].S), errLoneEscape) ||
			e.Func == "ilike" && args[2].S == "a" && strings.Contains(args[1].S, "A"))
	case "regexp_matches", "regexp_full_match", "regexp_extract", "regexp_replace":
		return has(row.Value.IsNull)
	case "strftime":
		return e.Args[0].Type == row.Text || strings.Contains(args[1].S, "%n")
	case "time_bucket":
		mixed := args[0].Span().Days != 0 && args[0].Span().Micros != 0
		return mixed || e.Type == row.Date && len(args) == 3 && args[2].Span().Micros != 0
	}
	return false
}
