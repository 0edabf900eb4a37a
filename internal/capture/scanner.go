package capture

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

const endOfLine = -1

var errCutShort = errors.New("the line is cut short")

// text collects bytes up to a limit, and counts the rest.
type text struct {
	kept        []byte
	size, limit int64
}

func (t *text) reset(limit int64) { t.kept, t.size, t.limit = t.kept[:0], 0, limit }

func (t *text) over() bool { return t.size > t.limit }

func (t *text) add(b ...byte) {
	if t.size += int64(len(b)); !t.over() {
		t.kept = append(t.kept, b...)
	}
}

// scanner reads JSON tokens from one line, a window at a time, so a line of any length takes the same memory.
type scanner struct {
	in *bufio.Reader
	// rest is the unread part of the window, without the line's ending.
	rest []byte
	// continues is set if the line goes on beyond the window.
	continues bool
	err       error
}

func (s *scanner) nextLine() bool {
	if s.err != nil {
		return false
	}
	s.continues = true
	return s.more()
}

// more moves the window on, or reports false at the end of the line.
func (s *scanner) more() bool {
	if s.rest = nil; !s.continues {
		return false
	}
	window, err := s.in.ReadSlice('\n')
	if s.continues = err != nil && errors.Is(err, bufio.ErrBufferFull); !s.continues {
		s.err = err
	}
	s.rest = bytes.TrimSuffix(window, []byte{'\n'})
	return len(window) > 0
}

// look returns the next byte, or endOfLine.
func (s *scanner) look() int {
	for len(s.rest) == 0 {
		if !s.more() {
			return endOfLine
		}
	}
	return int(s.rest[0])
}

func (s *scanner) take() int {
	c := s.look()
	if c != endOfLine {
		s.rest = s.rest[1:]
	}
	return c
}

// peek is look after any white space.
func (s *scanner) peek() int {
	if len(s.rest) > 0 && s.rest[0] > ' ' {
		return int(s.rest[0])
	}
	for isSpace(s.look()) {
		s.take()
	}
	return s.look()
}

func isSpace(c int) bool { return c == ' ' || c == '\t' || c == '\r' }

func (s *scanner) accept(c byte) bool {
	if s.peek() != int(c) {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expected(what string) error {
	if s.peek() == endOfLine {
		return errCutShort
	}
	return fmt.Errorf("expected %s, found %.20q", what, s.rest)
}

// value adds a string's contents, or any other value as it is spelt, and returns its first byte.
func (s *scanner) value(to *text) (first int, err error) {
	switch first = s.peek(); first {
	case '"':
		s.rest = s.rest[1:]
		return first, s.quoted(to)
	case '{', '[':
		return first, s.nested(to)
	}
	if first == endOfLine || endsWord(byte(first)) {
		return first, s.expected("a value")
	}
	for s.look() != endOfLine && !endsWord(s.rest[0]) {
		to.add(s.rest[0])
		s.rest = s.rest[1:]
	}
	return first, nil
}

func endsWord(c byte) bool { return c == ',' || c == '}' || isSpace(int(c)) }

// nested only matches brackets. Checking a payload is its decoder's job.
func (s *scanner) nested(to *text) error {
	depth, inString, escaped := int64(0), false, false
	for s.look() != endOfLine {
		for i, c := range s.rest {
			switch {
			case escaped:
				escaped = false
			case inString:
				inString, escaped = c != '"', c == '\\'
			case c == '"':
				inString = true
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				if depth--; depth == 0 {
					to.add(s.rest[:i+1]...)
					s.rest = s.rest[i+1:]
					return nil
				}
			}
		}
		to.add(s.rest...)
		s.rest = nil
	}
	return errCutShort
}

// quoted decodes a string after its opening quote. Bytes that are not UTF-8
// are kept, since mosquitto prints binary payloads as they are.
func (s *scanner) quoted(to *text) error {
	for {
		s.copyPlain(to)
		switch c := s.take(); c {
		case '"':
			return nil
		case endOfLine:
			return errCutShort
		case '\\':
			if err := s.escape(to); err != nil {
				return err
			}
		default:
			to.add(byte(c))
		}
	}
}

// copyPlain is the fast path of quoted. It decodes escaped quotes, and stops
// at any other escape, the closing quote or the window's end.
func (s *scanner) copyPlain(to *text) {
	in, start := s.rest, len(to.kept)
	to.kept = slices.Grow(to.kept, len(in))
	read, written := unescapeQuotes(to.kept[start:start+len(in)], in)
	s.rest = in[read:]
	if to.size += int64(written); !to.over() {
		to.kept = to.kept[:start+written]
	}
}

func unescapeQuotes(out, in []byte) (read, written int) {
	for ; read < len(in); read, written = read+1, written+1 {
		c := in[read]
		if c == '"' {
			break
		}
		if c == '\\' {
			switch {
			case read+1 < len(in) && in[read+1] == '"':
				read++
			case read+6 <= len(in) && string(in[read:read+6]) == `\u0022`:
				read += 5
			default:
				return read, written
			}
			c = '"'
		}
		out[written] = c
	}
	return read, written
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape decodes what follows a backslash. Half a surrogate pair becomes U+FFFD.
func (s *scanner) escape(to *text) error {
	var high rune
	for {
		r, err := s.escapedUnit()
		if err != nil {
			return err
		}
		if whole := utf16.DecodeRune(high, r); whole != utf8.RuneError {
			r = whole
		} else if high != 0 {
			to.add([]byte(string(utf8.RuneError))...)
		}
		if !utf16.IsSurrogate(r) || s.look() != '\\' {
			var encoded [utf8.UTFMax]byte
			to.add(utf8.AppendRune(encoded[:0], r)...)
			return nil
		}
		high = r
		s.take()
	}
}

func (s *scanner) escapedUnit() (r rune, err error) {
	switch c := s.take(); {
	case c == endOfLine:
		return 0, errCutShort
	case escapes[c] != 0:
		return rune(escapes[c]), nil
	case c != 'u':
		return 0, fmt.Errorf("unknown escape: a backslash before %q", rune(c))
	}
	for range 4 {
		switch c := s.take(); {
		case c >= '0' && c <= '9':
			r = r<<4 | rune(c-'0')
		case c|0x20 >= 'a' && c|0x20 <= 'f':
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, errors.New(`\u needs four hex digits`)
		}
	}
	return r, nil
}
