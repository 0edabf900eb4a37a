package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenQuoted
	tokenString
	tokenNumber
	tokenSymbol
	// tokenBad is text that cannot be read: its text is the message.
	tokenBad
)

type token struct {
	Pos
	end  Pos
	kind tokenKind
	// text is without its quotes.
	text string
	// key is a symbol, or a word in upper case.
	key  string
	hint string
}

func (t token) is(key string) bool { return t.key == key }

// lexer always moves on, even over bad text, so that Split can find the next statement.
type lexer struct {
	text string
	at   int
}

// symbols has each symbol before any that is a prefix of it.
var symbols = strings.Fields("->> :: <= >= <> != == || // ** << >> -> && ( ) [ ] , ; . + - * / % ^ = < > & | ~ !")

func (l *lexer) next() token {
	closed := l.skipBlanks()
	start := l.at
	var t token
	if closed {
		t = l.scan()
	} else {
		l.at, t = len(l.text), bad("this comment never ends", "close it with */")
	}
	t.Pos, t.end = Pos(start), Pos(l.at)
	return t
}

func bad(message, hint string) token { return token{kind: tokenBad, text: message, hint: hint} }

// skipBlanks passes white space and comments. It stops at a comment that is not closed.
func (l *lexer) skipBlanks() (closed bool) {
	for {
		l.skip(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
		switch rest := l.text[l.at:]; {
		case strings.HasPrefix(rest, "--"):
			l.skip(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			length := commentLength(rest)
			if length < 0 {
				return false
			}
			l.at += length
		default:
			return true
		}
	}
}

// commentLength measures a block comment, which may hold others.
func commentLength(text string) int {
	for i, open := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			i, open = i+1, open+1
		case "*/":
			if i, open = i+1, open-1; open == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func (l *lexer) skip(while func(rune) bool) {
	l.at = len(l.text) - len(strings.TrimLeftFunc(l.text[l.at:], while))
}

func (l *lexer) scan() token {
	rest := l.text[l.at:]
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{}
	case r == '\'':
		return l.quoted(tokenString)
	case r == '"':
		return l.quoted(tokenQuoted)
	case l.digitAt(0) || r == '.' && l.digitAt(1):
		return l.number()
	case r == '_' || unicode.IsLetter(r):
		l.skip(inWord)
		word := rest[:len(rest)-len(l.text[l.at:])]
		return token{kind: tokenWord, text: word, key: strings.Map(upperASCII, word)}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			l.at += len(symbol)
			return token{kind: tokenSymbol, text: symbol, key: symbol}
		}
	}
	l.at += size
	if r == utf8.RuneError && size == 1 {
		return notUTF8
	}
	return bad(fmt.Sprintf("unexpected character %q", r), characterHint(r))
}

var notUTF8 = bad("this text is not valid UTF-8", "save the file as UTF-8")

func characterHint(r rune) string {
	switch r {
	case '‘', '’', '‚', '´', '“', '”', '„':
		return `replace curly quotes with straight ones: 'text' or "name"`
	case '`':
		return `quote a name with double quotes: "name"`
	case '–', '—', '−':
		return "use a plain minus sign: -"
	case '#':
		return "a comment starts with --"
	case '$', '{':
		return "put paths and topics in single quotes"
	case '?':
		return "parameters are not supported: write the value"
	}
	return ""
}

// quoted reads up to the closing quote. A doubled quote stands for one.
func (l *lexer) quoted(kind tokenKind) token {
	quote, start := l.text[l.at:l.at+1], l.at+1
	for strings.HasPrefix(l.text[l.at:], quote) {
		length := strings.Index(l.text[l.at+1:], quote)
		if length < 0 {
			l.at = len(l.text)
			return bad("this quote is never closed", "end it with a straight "+quote)
		}
		l.at += length + 2
	}
	text := strings.ReplaceAll(l.text[start:l.at-1], quote+quote, quote)
	switch {
	case !utf8.ValidString(text):
		return notUTF8
	case kind == tokenQuoted && text == "":
		return bad("a quoted name cannot be empty", "empty text is written ''")
	}
	return token{kind: kind, text: text}
}

func (l *lexer) number() token {
	start := l.at
	l.digits()
	if l.oneOf(0, ".") {
		l.at++
		l.digits()
	}
	if l.oneOf(0, "eE") && (l.digitAt(1) || l.oneOf(1, "+-") && l.digitAt(2)) {
		l.at += 2
		l.digits()
	}
	end := l.at
	if l.skip(inWord); l.at > end {
		return bad(fmt.Sprintf("%q is not a number", l.text[start:l.at]),
			"a duration is written INTERVAL '5 minutes', and a name that starts with a digit needs double quotes")
	}
	return token{kind: tokenNumber, text: strings.ReplaceAll(l.text[start:end], "_", "")}
}

func (l *lexer) digits() {
	for l.digitAt(0) || l.oneOf(0, "_") && l.digitAt(1) {
		l.at++
	}
}

func (l *lexer) digitAt(ahead int) bool { return l.oneOf(ahead, "0123456789") }

func (l *lexer) oneOf(ahead int, set string) bool {
	return l.at+ahead < len(l.text) && strings.IndexByte(set, l.text[l.at+ahead]) >= 0
}

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func upperASCII(r rune) rune {
	if 'a' <= r && r <= 'z' {
		return r - 'a' + 'A'
	}
	return r
}
