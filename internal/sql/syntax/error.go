package syntax

import (
	"fmt"
	"strings"
	"unicode"
)

// Error is a fault in SQL text and its place. Line and Column count from 1.
type Error struct {
	File         string
	Line, Column int
	Message      string
	// Hint is a suggestion, or "".
	Hint string
	// excerpt is the source line, and a line with a caret under the fault.
	excerpt string
}

// Summary returns the place, message and hint on one line.
func (e *Error) Summary() string {
	text := fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message)
	if e.File != "" {
		text = e.File + ":" + text
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return printable(text)
}

func (e *Error) Error() string { return e.Summary() + e.excerpt }

// ErrorAt returns an error that points at a place in s.
func (s Statement) ErrorAt(at Pos, message, hint string) *Error {
	before, after := s.Text[:at], s.Text[at:]
	line, column := advance(max(s.Line, 1), max(s.Column, 1), before)
	before = before[strings.LastIndexAny(before, "\r\n")+1:]
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	const context = 80
	left := []rune(printable(before))
	if len(left) > context {
		left = append([]rune("..."), left[len(left)-context:]...)
	}
	excerpt := fmt.Sprintf("\n  %s%s\n  %s^", string(left), printable(clip(after, context)), strings.Repeat(" ", len(left)))
	return &Error{File: s.File, Line: line, Column: column, Message: clip(message, 400), Hint: clip(hint, 400), excerpt: excerpt}
}

// Catch, when deferred, turns a panic with an *Error into a result. The parser
// and the binder stop at their first fault that way; no such panic leaves them.
func Catch(result *error) {
	switch thrown := recover().(type) {
	case nil:
	case *Error:
		*result = thrown
	default:
		panic(thrown)
	}
}

func clip(text string, characters int) string {
	for i := range text {
		if characters--; characters < 0 {
			return text[:i] + "..."
		}
	}
	return text
}

// printable keeps a user's text from driving a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
