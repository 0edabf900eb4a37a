package tablefile

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// maxFields is the width of a spreadsheet.
const maxFields = 16384

// records yields each row that is not empty, in a slice that it reuses. Unlike
// encoding/csv it tells which fields were quoted, and allows spaces around quotes.
func records(text string, line int32, separator rune) iter.Seq2[[]cell, error] {
	return func(yield func([]cell, error) bool) {
		s := splitter{rest: text, line: line, separator: separator}
		var fields []cell
		var err error
		for s.rest != "" && err == nil {
			fields, err = s.record(fields[:0])
			if (err != nil || filled(fields) > 0) && !yield(fields, err) {
				return
			}
		}
	}
}

// filled counts the fields up to the last that is not empty.
func filled(fields []cell) int {
	for i, c := range slices.Backward(fields) {
		if c.text != "" {
			return i + 1
		}
	}
	return 0
}

type splitter struct {
	rest      string
	line      int32
	separator rune
}

func (s *splitter) record(fields []cell) ([]cell, error) {
	for {
		c, err := s.field()
		if err != nil {
			return nil, err
		}
		if fields = append(fields, c); len(fields) > maxFields {
			return nil, faultAt(c.line, "the row has more than %d fields", maxFields)
		}
		var more bool
		if s.rest, more = strings.CutPrefix(s.rest, string(s.separator)); !more {
			s.rest = strings.TrimPrefix(s.rest, "\n")
			s.line++
			return fields, nil
		}
	}
}

func (s *splitter) field() (cell, error) {
	c := cell{line: s.line, kind: bare}
	// A spreadsheet writes ="007" to keep the zeros.
	start := strings.TrimLeftFunc(s.rest, func(r rune) bool { return isBlank(r) && !s.ends(r) })
	inside, isQuoted := strings.CutPrefix(strings.TrimPrefix(start, "="), `"`)
	if isQuoted {
		end := closingQuote(inside)
		if end < 0 {
			return c, faultAt(c.line, "a quote is opened and never closed")
		}
		text, after := inside[:end], inside[end+1:]
		tail, rest := s.cut(after)
		switch breaks := int32(strings.Count(text, "\n")); {
		case tail == "":
			s.rest, s.line = rest, s.line+breaks
			c.text, c.kind = strings.ReplaceAll(text, `""`, `"`), quoted
			return c, nil
		case breaks > 0 || strings.ContainsRune(text, s.separator):
			return c, faultAt(c.line, `%s follows a closing quote; a quote inside quotes is written ""`, show(tail))
		}
	}
	c.text, s.rest = s.cut(start)
	return c, nil
}

func (s *splitter) ends(r rune) bool { return r == s.separator || r == '\n' }

// cut returns the trimmed text before the end of the field, and the rest from there.
func (s *splitter) cut(text string) (field, rest string) {
	end := strings.IndexFunc(text, s.ends)
	if end < 0 {
		end = len(text)
	}
	return trim(text[:end]), text[end:]
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if !strings.HasPrefix(text[i+1:], `"`) {
				return i
			}
			i++
		}
	}
	return -1
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' }

func trim(text string) string { return strings.TrimFunc(text, isBlank) }
