package expr

import "strings"

// scanner reads the parts of numbers, times and intervals from the front of some text.
type scanner struct{ rest string }

// skip passes over word, in any case, if it comes next.
func (s *scanner) skip(word string) bool {
	found := len(s.rest) >= len(word) && strings.EqualFold(s.rest[:len(word)], word)
	if found {
		s.rest = s.rest[len(word):]
	}
	return found
}

func (s *scanner) skipSpaces() { s.rest = strings.TrimLeft(s.rest, spaces) }

func (s *scanner) sign() int64 {
	if s.skip("-") {
		return -1
	}
	s.skip("+")
	return 1
}

func (s *scanner) while(test func(byte) bool) string {
	n := 0
	for n < len(s.rest) && test(s.rest[n]) {
		n++
	}
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}

func (s *scanner) digits() string { return s.while(isDigit) }

func (s *scanner) letters() string {
	return s.while(func(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' })
}

// number reads from one digit up to the given count, which is at most 18.
func (s *scanner) number(most int) (x int64, ok bool) {
	n := 0
	for ; n < most && n < len(s.rest) && isDigit(s.rest[n]); n++ {
		x = x*10 + int64(s.rest[n]-'0')
	}
	s.rest = s.rest[n:]
	return x, n > 0
}

// millionths reads the digits after a decimal point, and drops those past the sixth.
func (s *scanner) millionths() int64 {
	digits, x := s.digits(), int64(0)
	for i := range 6 {
		if x *= 10; i < len(digits) {
			x += int64(digits[i] - '0')
		}
	}
	return x
}
