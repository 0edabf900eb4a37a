// Package syntax reads SQL text into trees. It knows the whole grammar, whether
// or not the binder can run it, and checks no names or types. Any input gives a
// tree or an *Error, and no tree is deeper than MaxDepth, so callers may recurse.
package syntax

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Limits on one statement.
const (
	MaxStatementBytes = 1 << 20
	// MaxDepth counts brackets, subqueries and each link of a chain such as a + b + c.
	MaxDepth = 500
)

// Statement is the text of one statement and the place in its file where it starts.
type Statement struct {
	File, Text   string
	Line, Column int
}

// Pos is a byte offset into a Statement's Text.
type Pos int

// At lets every node that embeds a Pos say where it is.
func (p Pos) At() Pos { return p }

// Split cuts a script at its semicolons and drops empty statements. Text that
// cannot be read stays in a statement, and fails when that is parsed.
func Split(file, script string) []Statement {
	script = decode(script)
	var statements []Statement
	lex := lexer{text: script}
	line, column, counted := 1, 1, 0
	for {
		first := lex.next()
		if first.kind == tokenEnd {
			return statements
		}
		end := first.Pos
		for t := first; t.kind != tokenEnd && !t.is(";"); t = lex.next() {
			end = t.end
		}
		if end > first.Pos {
			line, column = advance(line, column, script[counted:first.Pos])
			counted = int(first.Pos)
			statements = append(statements, Statement{File: file, Text: script[first.Pos:end], Line: line, Column: column})
		}
	}
}

// advance moves a place over text. Columns count characters.
func advance(line, column int, text string) (int, int) {
	for i, r := range text {
		if r == '\n' || r == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
			line, column = line+1, 1
		} else {
			column++
		}
	}
	return line, column
}

// decode undoes what Windows editors and shells do to a file: byte-order marks and UTF-16.
func decode(text string) string {
	var order binary.ByteOrder
	unmarked := len(text) >= 4 && len(text)%2 == 0
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), unmarked && text[0] != 0 && text[1] == 0 && text[3] == 0:
		order = binary.LittleEndian
	case strings.HasPrefix(text, "\xfe\xff"), unmarked && text[1] != 0 && text[0] == 0 && text[2] == 0:
		order = binary.BigEndian
	default:
		return strings.TrimPrefix(text, "\ufeff")
	}
	data := []byte(text)
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return strings.TrimPrefix(string(utf16.Decode(units)), "\ufeff")
}
