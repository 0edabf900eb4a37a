package expr

import (
	"errors"
	"unicode"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errLongPattern = errors.New("a pattern or format can be at most 4096 bytes long")
	errEscape      = errors.New("the escape must be one character, or empty")
	errLoneEscape  = errors.New("the pattern ends with its escape character")
)

const noEscape rune = -1

func init() {
	for name, ignoreCase := range map[string]bool{"like": false, "ilike": true} {
		define(name,
			partial2(text, text, boolean, func(s, pattern string) (int64, error) {
				if len(pattern) > maxPattern {
					return 0, errLongPattern
				}
				return bit(like(s, pattern, noEscape, ignoreCase)), nil
			}).checking(1, func(v row.Value) error { return checkLike(v.S, "") }).safeOnceChecked(),
			boxed(row.Bool, func(args []row.Value) (row.Value, error) {
				if err := checkLike(args[1].S, args[2].S); err != nil {
					return row.Value{}, err
				}
				return row.BoolValue(like(args[0].S, args[1].S, escapeOf(args[2].S), ignoreCase)), nil
			}, row.Text, row.Text, row.Text).checking(2, func(v row.Value) error { return checkLike("", v.S) }).
				checkingTogether(1, func(args []*Expr) error { return checkLike(args[1].Value.S, args[2].Value.S) }))
	}
}

func escapeOf(escape string) rune {
	for _, r := range escape {
		return r
	}
	return noEscape
}

func checkLike(pattern, escape string) error {
	escaping, mark := false, escapeOf(escape)
	for _, r := range pattern {
		escaping = !escaping && r == mark
	}
	switch {
	case len(pattern) > maxPattern:
		return errLongPattern
	case length(escape) > 1:
		return errEscape
	case escaping:
		return errLoneEscape
	}
	return nil
}

// like goes back only to the latest %, so its time is at worst the product of the two lengths.
func like(s, pattern string, escape rune, ignoreCase bool) bool {
	var retryText, retryPattern string
	canRetry := false
	for {
		want, size := utf8.DecodeRuneInString(pattern)
		escaped := size > 0 && want == escape
		if escaped {
			pattern = pattern[size:]
			want, size = utf8.DecodeRuneInString(pattern)
		}
		pattern = pattern[size:]
		got, gotSize := utf8.DecodeRuneInString(s)
		switch {
		case want == '%' && !escaped:
			if pattern == "" {
				return true
			}
			retryText, retryPattern, canRetry = s, pattern, true
		case s == "":
			return size == 0
		case size > 0 && (got == want || want == '_' && !escaped || ignoreCase && unicode.ToLower(got) == unicode.ToLower(want)):
			s = s[gotSize:]
		case canRetry:
			retryText = retryText[offsetOf(retryText, 1):]
			s, pattern = retryText, retryPattern
		default:
			return false
		}
	}
}
