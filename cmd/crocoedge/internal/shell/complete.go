package shell

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/sql/bind"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

const maxListed = 60

// Words are what Tab offers, besides keywords and functions.
type Words struct {
	Commands []string
	// Columns lists each relation's.
	Columns map[string][]string
}

func isBreak(r rune) bool { return r != '_' && r != '"' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// complete returns the word that ends before, and what it could become. Names from the schema come before all else.
func (w Words) complete(before, after string) (word string, choices []string) {
	if command := strings.TrimLeft(before, " "); strings.HasPrefix(command, ".") && !strings.Contains(command, " ") {
		return command, startingWith(command, w.Commands)
	}
	rest := strings.TrimRightFunc(before, func(r rune) bool { return !isBreak(r) })
	word, previous := before[len(rest):], ""
	if earlier := strings.FieldsFunc(rest, isBreak); len(earlier) > 0 {
		previous = strings.ToUpper(earlier[len(earlier)-1])
	}
	relations := slices.Collect(maps.Keys(w.Columns))
	if slices.Contains(strings.Fields("FROM JOIN INTO UPDATE DESCRIBE SCHEMA"), previous) {
		return word, startingWith(word, quoted(relations))
	}
	qualified := strings.HasSuffix(rest, ".")
	named := strings.FieldsFunc(strings.ToUpper(before+" "+after), isBreak)
	if qualified && slices.ContainsFunc(relations, func(r string) bool { return strings.EqualFold(r, previous) }) {
		named = []string{previous}
	}
	var near, all []string
	for relation, columns := range w.Columns {
		if slices.Contains(named, strings.ToUpper(syntax.QuoteName(relation))) {
			near = append(near, columns...)
		} else if !strings.HasPrefix(relation, "_") {
			all = append(all, columns...)
		}
	}
	if near == nil {
		near = all
	}
	if !qualified {
		near = append(near, relations...)
	}
	if choices = startingWith(word, quoted(near)); qualified || word == "" || previous != "" && len(choices) > 0 && len(word) > 2 {
		return word, choices
	}
	others := syntax.Keywords()
	if previous == "" {
		choices, others = nil, strings.Fields("SELECT WITH FROM EXPLAIN INSERT UPDATE DELETE INTERMITTENT SHOW DESCRIBE CREATE DROP")
	}
	for _, keyword := range startingWith(word, others) {
		if word == strings.ToLower(word) {
			keyword = strings.ToLower(keyword)
		}
		choices = append(choices, keyword)
	}
	if previous != "" {
		for _, function := range startingWith(word, bind.Functions()) {
			choices = append(choices, function+"(")
		}
	}
	return word, choices
}

func quoted(names []string) (out []string) {
	for _, name := range names {
		if !strings.ContainsFunc(name, unicode.IsControl) {
			out = append(out, syntax.QuoteName(name))
		}
	}
	return out
}

func startingWith(word string, all []string) []string {
	plain := func(text string) string { return strings.ToLower(strings.TrimPrefix(text, `"`)) }
	found := slices.DeleteFunc(slices.Clone(all), func(choice string) bool { return !strings.HasPrefix(plain(choice), plain(word)) })
	slices.Sort(found)
	return slices.Compact(found)
}

func sharedStart(choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	shared := []rune(choices[0])
	for _, choice := range choices {
		for !strings.HasPrefix(strings.ToLower(choice), strings.ToLower(string(shared))) {
			shared = shared[:len(shared)-1]
		}
	}
	return string(shared)
}

func list(choices []string) string {
	text := strings.Join(choices[:min(len(choices), maxListed)], "  ")
	if len(choices) > maxListed {
		text += fmt.Sprintf("  and %d more", len(choices)-maxListed)
	}
	return text + "\n"
}
