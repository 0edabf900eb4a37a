package expr

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	errOptions     = errors.New("the options are c, i, l, m, n, p and s, and g for regexp_replace")
	errGroup       = errors.New("the group must be from 0 to 9")
	errReplacement = errors.New(`in a replacement, \ must come before another \ or the number of one of the pattern's groups`)
	errHugePattern = errors.New("the pattern repeats too much")
	errManyMatches = errors.New("there are more than 10000 matches to replace")
)

// maxMatches bounds the memory of regexp_replace, since the library finds all matches at once.
const maxMatches = 10_000

// mode is a set of options for a regular expression.
type mode uint8

const (
	modeIgnoreCase mode = 1 << iota
	modeDotAll
	modeLiteral
	modeWhole
	modeCount
)

// regexps holds compiled patterns by mode.
var regexps [modeCount]memo[*regexp.Regexp]

func init() {
	for m := range modeCount {
		regexps[m].parse = m.compile
	}
	const s = row.Text
	matches := func(_ []row.Value, re *regexp.Regexp, in string, _ bool) (row.Value, error) {
		return row.BoolValue(re.MatchString(in)), nil
	}
	for name, base := range map[string]mode{"regexp_matches": 0, "regexp_full_match": modeWhole} {
		define(name, regexpForm(row.Bool, base, matches, 2, s, s).safeOnceChecked(), regexpForm(row.Bool, base, matches, 2, s, s, s))
	}
	define("regexp_extract",
		regexpForm(s, 0, extract, 3, s, s).safeOnceChecked(),
		regexpForm(s, 0, extract, 3, s, s, row.Int).checking(2, checkGroup).safeOnceChecked(),
		regexpForm(s, 0, extract, 3, s, s, row.Int, s).checking(2, checkGroup))
	define("regexp_replace", regexpForm(s, 0, replaceMatches, 3, s, s, s), regexpForm(s, 0, replaceMatches, 3, s, s, s, s))
}

type regexpFunc func(args []row.Value, re *regexp.Regexp, in string, global bool) (row.Value, error)

// regexpForm takes text, then a pattern, and options at optionsAt if it has that many parameters.
func regexpForm(result row.Type, base mode, f regexpFunc, optionsAt int, params ...row.Type) *form {
	built := boxed(result, func(args []row.Value) (row.Value, error) {
		options := ""
		if optionsAt < len(args) {
			options = args[optionsAt].S
		}
		re, err := base.with(options, args[1].S)
		if err != nil {
			return row.Value{}, err
		}
		return f(args, re, args[0].S, strings.Contains(options, "g"))
	}, params...)
	if optionsAt >= len(params) {
		return built.checking(1, regexps[base].check)
	}
	return built.checking(optionsAt, func(v row.Value) error {
		_, err := base.with(v.S, "")
		return err
	}).checkingTogether(1, func(args []*Expr) error {
		if !isValue(args[optionsAt]) {
			return nil
		}
		_, err := base.with(args[optionsAt].Value.S, args[1].Value.S)
		return err
	})
}

func (m mode) with(options, pattern string) (*regexp.Regexp, error) {
	for _, option := range options {
		switch option {
		case 'c':
			m &^= modeIgnoreCase
		case 'i':
			m |= modeIgnoreCase
		case 'l':
			m |= modeLiteral
		case 'm', 'n', 'p':
			m &^= modeDotAll
		case 's':
			m |= modeDotAll
		case 'g', ' ':
		default:
			return nil, errOptions
		}
	}
	return regexps[m].get(pattern)
}

func (m mode) compile(pattern string) (*regexp.Regexp, error) {
	const mostSteps = 2 * maxPattern
	if len(pattern) > maxPattern {
		return nil, errLongPattern
	}
	flags := syntax.Perl
	for option, flag := range map[mode]syntax.Flags{modeIgnoreCase: syntax.FoldCase, modeDotAll: syntax.DotNL, modeLiteral: syntax.Literal} {
		if m&option != 0 {
			flags |= flag
		}
	}
	tree, err := syntax.Parse(pattern, flags)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("bad regular expression: %s", bad.Code)
	} else if err != nil {
		return nil, err
	}
	switch {
	case steps(tree) > mostSteps:
		return nil, errHugePattern
	case m&modeWhole != 0:
		return regexp.Compile(`\A(?:` + tree.String() + `)\z`)
	}
	return regexp.Compile(tree.String())
}

// steps estimates the size of a compiled pattern. The parser keeps nested repeats under 1000 in all.
func steps(tree *syntax.Regexp) int {
	total := 1
	if tree.Op == syntax.OpLiteral {
		total = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		total += steps(sub) * max(1, tree.Min, tree.Max)
	}
	return total
}

func checkGroup(v row.Value) error {
	if v.I < 0 || v.I > 9 {
		return errGroup
	}
	return nil
}

func extract(args []row.Value, re *regexp.Regexp, in string, _ bool) (row.Value, error) {
	group := row.IntValue(0)
	if len(args) > 2 {
		group = args[2]
	}
	if err := checkGroup(group); err != nil {
		return row.Value{}, err
	}
	return row.TextValue(groupOf(in, re.FindStringSubmatchIndex(in), int(group.I))), nil
}

func groupOf(in string, match []int, group int) string {
	if 2*group >= len(match) || match[2*group] < 0 {
		return ""
	}
	return in[match[2*group]:match[2*group+1]]
}

func replaceMatches(args []row.Value, re *regexp.Regexp, in string, global bool) (row.Value, error) {
	var to []byte
	done, most, limit := 0, 1, max(maxText, len(in))
	if global {
		most = maxMatches + 1
	}
	matches := re.FindAllStringSubmatchIndex(in, most)
	if len(matches) > maxMatches {
		return row.Value{}, errManyMatches
	}
	for _, match := range matches {
		var err error
		if to, err = expand(append(to, in[done:match[0]]...), args[2].S, in, match, limit); err != nil {
			return row.Value{}, err
		}
		done = match[1]
	}
	if len(to)+len(in)-done > limit {
		return row.Value{}, errLongText
	}
	return row.TextValue(string(to) + in[done:]), nil
}

// expand appends a replacement, in which \1 is the text of group 1.
func expand(to []byte, replacement, in string, match []int, limit int) ([]byte, error) {
	for len(to) <= limit {
		literal, rest, more := strings.Cut(replacement, `\`)
		to = append(to, literal...)
		switch {
		case !more:
			return to, nil
		case strings.HasPrefix(rest, `\`):
			to = append(to, '\\')
		case rest != "" && isDigit(rest[0]) && 2*int(rest[0]-'0') < len(match):
			to = append(to, groupOf(in, match, int(rest[0]-'0'))...)
		default:
			return nil, errReplacement
		}
		replacement = rest[1:]
	}
	return nil, errLongText
}
