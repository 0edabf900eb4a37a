package syntax

import (
	"strconv"
	"strings"
)

// Canonical gives one spelling to texts that differ only in spacing, comments and the case of their words.
func Canonical(text string) string {
	var words []string
	lex := lexer{text: text}
	for t := lex.next(); t.kind != tokenEnd; t = lex.next() {
		if t.key == "" {
			t.key = strconv.Itoa(int(t.kind)) + strconv.Quote(t.text)
		}
		words = append(words, t.key)
	}
	return strings.Join(words, " ")
}
