package infer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

const maxNameBytes = 56

var (
	timeWords = strings.Fields("ts t time timestamp tst datetime unixtime epoch")
	// Whole numbers under measureWords are DOUBLE, since the next reading may have a fraction.
	measureWords = strings.Fields(`v s value val temp temperature hum humidity pressure volt volts voltage current amps power energy
		kwh watts lat lon lng latitude longitude alt altitude speed level distance weight flow lux illuminance moisture soc snr rain`)
	// Strings under labelWords are TEXT, however much they look like numbers.
	labelWords = strings.Fields("id uid mac eui serial sn imei name version ver fw firmware model code address addr data hash")
)

// identifier turns any text into lower-case words joined by _.
func identifier(text string) string {
	var words strings.Builder
	var previous rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			words.WriteByte(' ')
		}
		if previous = r; !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return strings.Join(strings.Fields(words.String()), "_")
}

func hasWord(key string, words []string) bool {
	return slices.ContainsFunc(strings.Split(identifier(key), "_"), func(word string) bool { return slices.Contains(words, word) })
}

func isTimeName(key string) bool {
	name := identifier(key)
	return hasWord(key, timeWords) || hasWord(key, []string{"at", "seen", "date"}) || strings.HasSuffix(name, "time") || strings.HasSuffix(name, "tst")
}

// names hands out names that are legal without quotes, and differ whatever their case.
type names []string

func (n *names) claim(wanted, kind string) string {
	base := identifier(wanted)
	base = strings.Trim(strings.ToValidUTF8(base[max(0, len(base)-maxNameBytes):], ""), "_")
	switch {
	case base == "":
		base = kind
	case base == "dt" || syntax.QuoteName(base) != base:
		base = kind + "_" + base
	}
	name := strings.ToValidUTF8(base[:min(len(base), maxNameBytes)], "")
	for i, stem := 2, name; slices.ContainsFunc(*n, func(taken string) bool { return strings.EqualFold(taken, name) }); i++ {
		name = stem + "_" + strconv.Itoa(i)
	}
	*n = append(*n, name)
	return syntax.QuoteName(name)
}

// shortName returns as few of a leaf's last words as tell it from the other leaves.
func shortName(at leaf, all []leaf) string {
	tail := func(l leaf, count int) string {
		return identifier(strings.Join(l.words[max(0, len(l.words)-count):], " "))
	}
	for count := 1; count < len(at.words); count++ {
		name := tail(at, count)
		if name != "" && name != "value" && !unicode.IsDigit(rune(name[0])) &&
			!slices.ContainsFunc(all, func(o leaf) bool { return o.shape != at.shape && tail(o, count) == name }) {
			return name
		}
	}
	if len(at.words) == 0 {
		return "value"
	}
	return tail(at, len(at.words))
}

// step spells a key as part of a path, in characters that are safe to print.
func step(key string) string {
	if key != "" && !strings.ContainsFunc(key, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return "." + key
	}
	spelling := []byte(`["`)
	for _, r := range key {
		switch {
		case r == '"' || r == '\\':
			spelling = append(spelling, '\\', byte(r))
		case unicode.IsPrint(r):
			spelling = append(spelling, string(r)...)
		default:
			for _, unit := range utf16.Encode([]rune{r}) {
				spelling = fmt.Appendf(spelling, `\u%04x`, unit)
			}
		}
	}
	return string(spelling) + `"]`
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
