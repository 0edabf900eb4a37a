package expr

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
)

// maxText limits, in bytes, the results of functions that make text longer.
const maxText = 1 << 20

var (
	errLongText = errors.New("the result would be longer than 1 MiB")
	errNoFiller = errors.New("there is nothing to pad with")
)

func init() {
	define("length", total1(text, bigint, length))
	define("strlen", total1(text, bigint, func(s string) int64 { return int64(len(s)) }))
	define("lower", total1(text, text, strings.ToLower))
	define("upper", total1(text, text, upper))
	define("reverse", total1(text, text, reverse))
	defineTrim("trim", strings.Trim, strings.TrimFunc)
	defineTrim("ltrim", strings.TrimLeft, strings.TrimLeftFunc)
	defineTrim("rtrim", strings.TrimRight, strings.TrimRightFunc)
	for name, f := range map[string]func(string, string) bool{
		"contains": strings.Contains, "starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix,
	} {
		define(name, total2(text, text, boolean, func(s, part string) int64 { return bit(f(s, part)) }))
	}
	define("strpos", total2(text, text, bigint, strpos))
	define("left", total2(text, bigint, text, left))
	define("right", total2(text, bigint, text, right))
	define("substring",
		total2(text, bigint, text, func(s string, start int64) string { return substring(s, start, 1<<40) }),
		textForm(func(a []row.Value) (string, error) { return substring(a[0].S, a[1].I, a[2].I), nil }, row.Text, row.Int, row.Int).safe())
	define("split_part", textForm(splitPart, row.Text, row.Text, row.Int).safe())
	define("replace", textForm(replace, row.Text, row.Text, row.Text))
	define("repeat", partial2(text, bigint, text, repeat))
	define("lpad", textForm(padder(true), row.Text, row.Int, row.Text))
	define("rpad", textForm(padder(false), row.Text, row.Int, row.Text))
	define("||", partial2(text, text, text, func(a, b string) (string, error) {
		if len(a)+len(b) > maxText {
			return "", errLongText
		}
		return a + b, nil
	}))
	define("concat", textForm(func(a []row.Value) (string, error) { return join("", a) }, row.Text).repeating().withNulls())
	define("concat_ws", textForm(func(a []row.Value) (string, error) {
		if a[0].IsNull() {
			return "", errNull
		}
		return join(a[0].S, a[1:])
	}, row.Text, row.Text).repeating().withNulls())
}

func textForm(f func([]row.Value) (string, error), params ...row.Type) *form {
	return boxed(row.Text, func(args []row.Value) (row.Value, error) {
		s, err := f(args)
		return row.TextValue(s), err
	}, params...)
}

func defineTrim(name string, cut func(s, set string) string, cutFunc func(string, func(rune) bool) string) {
	isSpace := func(r rune) bool { return unicode.Is(unicode.Zs, r) }
	define(name, total1(text, text, func(s string) string { return cutFunc(s, isSpace) }), total2(text, text, text, cut))
}

func length(s string) int64 { return int64(utf8.RuneCountInString(s)) }

func upper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "ẞ") }

func reverse(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

// offsetOf returns the byte that follows the first count characters.
func offsetOf(s string, count int64) int {
	for i := range s {
		if count <= 0 {
			return i
		}
		count--
	}
	return len(s)
}

func strpos(s, part string) int64 {
	if at := strings.Index(s, part); at >= 0 {
		return length(s[:at]) + 1
	}
	return 0
}

func left(s string, count int64) string {
	if count < 0 {
		count += length(s)
	}
	return s[:offsetOf(s, count)]
}

func right(s string, count int64) string {
	if count < 0 {
		return s[offsetOf(s, -max(count, -1<<40)):]
	}
	return s[offsetOf(s, length(s)-count):]
}

// substring counts from 1, or from the end if start is negative. A negative count goes backwards.
func substring(s string, start, count int64) string {
	start, count = max(-1<<39, min(1<<39, start)), max(-1<<40, min(1<<40, count))
	if start < 0 {
		start += length(s) + 1
	}
	from, to := min(start, start+count)-1, max(start, start+count)-1
	return s[offsetOf(s, from):offsetOf(s, to)]
}

func splitPart(args []row.Value) (string, error) {
	s, separator, index := args[0].S, args[1].S, args[2].I
	if index < 0 && separator == "" {
		index += length(s) + 1
	} else if index < 0 {
		index += int64(strings.Count(s, separator)) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		if index == 1 {
			return part, nil
		}
		index--
	}
	return "", nil
}

func replace(args []row.Value) (string, error) {
	s, old, with := args[0].S, args[1].S, args[2].S
	if old == "" {
		return s, nil
	}
	if growth := int64(strings.Count(s, old)) * int64(len(with)-len(old)); growth > 0 && int64(len(s))+growth > maxText {
		return "", errLongText
	}
	return strings.ReplaceAll(s, old, with), nil
}

func repeat(s string, count int64) (string, error) {
	switch {
	case count <= 0 || s == "":
		return "", nil
	case count > int64(maxText/len(s)):
		return "", errLongText
	}
	return strings.Repeat(s, int(count)), nil
}

func padder(before bool) func([]row.Value) (string, error) {
	return func(args []row.Value) (string, error) {
		s, wanted, filler := args[0].S, args[1].I, args[2].S
		if wanted <= length(s) {
			return s[:offsetOf(s, wanted)], nil
		}
		if filler == "" {
			return "", errNoFiller
		}
		missing := wanted - length(s)
		padding, err := repeat(filler, missing/length(filler))
		padding += left(filler, missing%length(filler))
		switch {
		case err != nil || len(padding)+len(s) > maxText:
			return "", errLongText
		case before:
			return padding + s, nil
		}
		return s + padding, nil
	}
}

// join leaves NULLs out.
func join(separator string, args []row.Value) (string, error) {
	var to strings.Builder
	between := ""
	for _, v := range args {
		if v.IsNull() {
			continue
		}
		if to.Len()+len(between)+len(v.S) > maxText {
			return "", errLongText
		}
		to.WriteString(between)
		to.WriteString(v.S)
		between = separator
	}
	return to.String(), nil
}
