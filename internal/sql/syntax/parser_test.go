package syntax

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

// shape prints a tree without its positions and empty fields.
func shape(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return shape(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, shape(v.Index(i)))
		}
		return fmt.Sprint(parts)
	case reflect.Struct:
		switch leaf := v.Interface().(type) {
		case Name:
			return leaf.Text
		case Literal:
			return leaf.Text
		case ColumnRef:
			return strings.TrimPrefix(leaf.Table.Text+"."+leaf.Column.Text, ".")
		}
		for field, value := range v.Fields() {
			if field.Name != "Pos" && !value.IsZero() {
				parts = append(parts, field.Name+":"+shape(value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v)
}

func parseShape(t *testing.T, text string) string {
	t.Helper()
	stmt, err := Parse(Statement{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return shape(reflect.ValueOf(stmt))
}

// grammar pairs statements with a part of their trees. It covers what the binder's tests cannot reach.
var grammar = [][2]string{
	{"FROM a ASOF LEFT OUTER JOIN b ON x NATURAL JOIN c", "{Kind:INNER Natural:true Left:{Kind:LEFT AsOf:true Left:{Name:a} Right:{Name:b} On:x} Right:{Name:c}}"},
	{"FROM a, b SEMI JOIN c USING (k, l)", "{Kind:CROSS Left:{Name:a} Right:{Kind:SEMI Left:{Name:b} Right:{Name:c} Using:[k l]}}"},
	{"FROM a ANTI JOIN (b CROSS JOIN c) ON x", "{Kind:ANTI Left:{Name:a} Right:{Kind:CROSS"},
	{"FROM (VALUES (1, 2), (3, 4)) t (a, b)", "{Rows:[{Items:[1 2]} {Items:[3 4]}]} Text:VALUES (1, 2), (3, 4)} Alias:{Name:t Columns:[a b]}"},
	{"WITH t (a) AS (VALUES (1)) FROM t", "With:[{Alias:{Name:t Columns:[a]} Query:"},
	{"VALUES (1) UNION ALL VALUES (2) INTERSECT VALUES (3) LIMIT 4", "{Op:UNION All:true Left:{Rows:[{Items:[1]}]} Right:{Op:INTERSECT"},
	{"SELECT ((SELECT 1) + 2)", "Expr:{Op:+ Left:{Query:"},
	{"SELECT a IN ((SELECT 1) UNION (SELECT 2))", "Operand:a Query:{Body:{Op:UNION"},
	{"SELECT a > ALL (SELECT 1)", "{Op:> Operand:a All:true Query:"},
	{"SELECT count(DISTINCT a) FILTER (WHERE b) OVER w FROM t WINDOW w AS (ORDER BY c DESC) QUALIFY d", "Distinct:true Filter:b Over:{Base:w}}}] From:{Name:t} Windows:[{Name:w Window:{OrderBy:[{Expr:c Descending:true}]}}] Qualify:d"},
	{"SELECT sum(a) OVER (PARTITION BY b RANGE BETWEEN INTERVAL 5 MINUTE PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES)", "PartitionBy:[b] Frame:{Unit:RANGE Exclude:TIES Start:{Side:PRECEDING Offset:{Amount:5 Unit:minute}} End:{Side:FOLLOWING}}"},
	{"SELECT a AT TIME ZONE 'UTC' + b", "{Op:+ Left:{Func:timezone Args:[UTC a] Special:true} Right:b}"},
	{"SELECT TIMESTAMP WITH TIME ZONE 'x', -a::INT", "{Operand:x Type:{Name:TIMESTAMPTZ}}} {Expr:{Op:- Operand:{Operand:a"},
	{"SELECT time value, state hour, day count, key time, interval, INTERVAL '1 hour' hour", "{Expr:time Alias:value} {Expr:state Alias:hour} {Expr:day Alias:count} {Expr:key Alias:time} {Expr:interval} {Expr:{Operand:1 hour Type:{Name:INTERVAL}} Alias:hour}"},
	{"CREATE TABLE t (a INT DEFAULT 1 NOT NULL, PRIMARY KEY (a)) WITH (file = 'f')", "Default:1 NotNull:true}] PrimaryKey:[a] Options:[{Name:file Value:f}]"},
	{"CREATE CONSTRAINT c ON r WHERE a CHECK (b) AT MOST 60 ROWS PER INTERVAL 1 HOUR", "On:r Where:a Check:b MaxRows:60 Period:{Amount:1 Unit:hour}"},
	{"CREATE ALERT a ON r JOIN t USING (k) WHERE f PER k WHEN silent PUBLISH TO 'x' VIA b, c", "Using:[k]} Where:f Per:[k] When:silent Publish:{Topic:x Via:[b c]}"},
	{"INSERT OR REPLACE INTO t (a) VALUES (DEFAULT)", "{Table:t Columns:[a] Query:{Body:{Rows:[{Items:[{}]}]}} OnConflict:REPLACE}"},
	{"UPDATE t SET a = 1, b = 2 WHERE c", "{Table:{Name:t} Set:[{Column:a Value:1} {Column:b Value:2}] Where:c}"},
	{"EXPLAIN DELETE FROM t WHERE a", "{Stmt:{Table:{Name:t} Where:a}}"},
	{"DROP MATERIALIZED VIEW IF EXISTS v", "{Kind:VIEW Name:v IfExists:true}"},
	{"INTERMITTENT CHANGES MEMORY '8MiB' SELECT a FROM r INTERVAL 5 MINUTE TERMINATE ON a > 40", "From:{Name:r}}} Every:{Amount:5 Unit:minute} Until:{Op:>"},
}

func TestGrammar(t *testing.T) {
	for _, c := range grammar {
		if got := parseShape(t, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%s\ngot  %s\nwant %s", c[0], got, c[1])
		}
	}
}

// TestPrecedence compares chains of operators with the same chains bracketed by a plain rule.
func TestPrecedence(t *testing.T) {
	ranks := map[string]int{"OR": 0, "AND": 1, "||": 2, "+": 3, "-": 3, "*": 4, "//": 4, "%": 4, "^": 5}
	ops := strings.Fields("OR AND || + - * // % ^")
	var bracket func(words []string) string
	bracket = func(words []string) string {
		if len(words) == 1 {
			return words[0]
		}
		loosest := 1
		for i := 1; i < len(words); i += 2 {
			if ranks[words[i]] <= ranks[words[loosest]] {
				loosest = i
			}
		}
		return "(" + bracket(words[:loosest]) + " " + words[loosest] + " " + bracket(words[loosest+1:]) + ")"
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		words := []string{"a"}
		for i := range 1 + random.IntN(8) {
			words = append(words, ops[random.IntN(len(ops))], fmt.Sprint(i))
		}
		if text := strings.Join(words, " "); parseShape(t, "SELECT "+text) != parseShape(t, "SELECT "+bracket(words)) {
			t.Fatalf("%s is not read as %s", text, bracket(words))
		}
	}
}

func TestLimits(t *testing.T) {
	many := func(s string) string { return strings.Repeat(s, 2*MaxDepth) }
	for _, text := range []string{
		"SELECT " + many("("), many("("), "FROM " + many("("), "SELECT " + many("NOT "), "SELECT " + many("- "),
		"SELECT 1" + many(" + 1"), "SELECT 1" + many("::INT"), "SELECT 1" + many(" UNION SELECT 1"), many("EXPLAIN "),
		"FROM a" + many(", a"), "FROM a" + many(" CROSS JOIN a"), "SELECT " + many("INTERVAL ("), "SELECT " + many("f("),
		"SELECT " + strings.Repeat("(", 400) + "SELECT '" + many("0123456789") + "'" + strings.Repeat(") + 1", 400),
		"CREATE VIEW v AS FROM a REFRESH WHEN " + many("("),
		"SELECT " + strings.Repeat("(", 30) + "1" + strings.Repeat(strings.Repeat(" + 1", 30)+")", 30),
	} {
		if _, err := Parse(Statement{Text: text}); err == nil || !strings.Contains(err.Error(), "levels deep") {
			t.Errorf("%.40s: %v", text, err)
		}
	}
	parseShape(t, "SELECT 1 IN (1"+many(", 1 + 1")+")"+strings.Repeat(" OR a = 1", MaxDepth-10))
	if _, err := Parse(Statement{Text: "SELECT 1" + strings.Repeat(" ", MaxStatementBytes)}); err == nil {
		t.Error("an oversized statement was accepted")
	}
}

func TestSplit(t *testing.T) {
	const text = "\ufeff-- a;\r\nSELECT ';' /* ; */ ;;\r\n  § ; SELECT \"é;\"\rFROM t; 'open;"
	want := []Statement{{"f", "SELECT ';'", 2, 1}, {"f", "§", 3, 3}, {"f", "SELECT \"é;\"\rFROM t", 3, 7}, {"f", "'open;", 4, 9}}
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	for _, encoded := range []string{text, string(little), string(big), string(little[2:]), string(big[2:])} {
		if got := Split("f", encoded); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v", encoded, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range grammar {
		f.Add(c[0])
	}
	f.Add("SELECT '\xff', 1e, .5e+3, \"\" /*")
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range Split("f", text) {
			stmt, err := Parse(s)
			e, placed := errors.AsType[*Error](err)
			if (stmt == nil) != placed || placed && (e.Line < s.Line || e.Message == "") {
				t.Fatalf("%q gave %v and %v", s.Text, stmt, err)
			}
		}
	})
}
