package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/suggest"
)

// Parse reads one statement. Any error is an *Error.
func Parse(s Statement) (stmt Stmt, err error) {
	if len(s.Text) > MaxStatementBytes {
		return nil, s.ErrorAt(0, fmt.Sprintf("the statement has %d bytes, and the limit is %d", len(s.Text), MaxStatementBytes), "")
	}
	defer Catch(&err)
	p := newParser(s)
	parsed := p.statement()
	if p.tok.is(";") {
		p.take()
	}
	if p.tok.is("CREATE") || p.tok.is("SELECT") {
		p.fail(p.tok.Pos, "unexpected "+p.tok.key, "is a semicolon missing before it?")
	}
	if p.tok.kind != tokenEnd {
		p.unexpected("the end of the statement")
	}
	return parsed, nil
}

type parser struct {
	source    Statement
	lex       lexer
	tok, last token
	// tried lists the keywords that would have been accepted in place of tok.
	tried []string
	// bareAlias is the latest word that was taken for an alias without AS.
	bareAlias token
	// depth is the level being parsed, and deepest the lowest level of the tree begun there.
	depth, deepest int
	// reread counts the bytes that looking ahead has covered.
	reread int
}

func newParser(s Statement) *parser {
	p := &parser{source: s, lex: lexer{text: s.Text}}
	p.take()
	return p
}

func (p *parser) take() token {
	p.last, p.tried = p.tok, p.tried[:0]
	p.tok = p.lex.next()
	if p.tok.kind == tokenBad {
		p.fail(p.tok.Pos, p.tok.text, p.tok.hint)
	}
	return p.last
}

// peek returns the token after tok.
func (p *parser) peek() token {
	ahead := p.lex
	return ahead.next()
}

// accept takes a keyword or symbol if it comes next.
func (p *parser) accept(key string) bool {
	if !p.tok.is(key) {
		p.tried = append(p.tried, key)
		return false
	}
	p.take()
	return true
}

// phrase takes several keywords if the first comes next.
func (p *parser) phrase(first string, rest ...string) bool {
	if !p.accept(first) {
		return false
	}
	p.expect(rest...)
	return true
}

// acceptPair takes two keywords only if both come next, for a first one that could be a name.
func (p *parser) acceptPair(first, second string) bool {
	return p.tok.is(first) && p.peek().is(second) && p.phrase(first, second)
}

// acceptAny takes and returns one of the keys, or returns "".
func (p *parser) acceptAny(keys ...string) string {
	for _, key := range keys {
		if p.accept(key) {
			return key
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		p.expectAny(key)
	}
}

func (p *parser) expectAny(keys ...string) string {
	key := p.acceptAny(keys...)
	if key == "" {
		wanted := keys[len(keys)-1]
		if !isKeyword(wanted) {
			wanted = `"` + wanted + `"`
		}
		if len(keys) > 1 {
			wanted = strings.Join(keys[:len(keys)-1], ", ") + " or " + wanted
		}
		p.unexpected(wanted)
	}
	return key
}

func isKeyword(key string) bool { return key[0] >= 'A' && key[0] <= 'Z' }

func (p *parser) fail(at Pos, message, hint string) { panic(p.source.ErrorAt(at, message, hint)) }

// refuse stops at SQL that DuckDB has and this grammar does not.
func (p *parser) refuse(what string) { p.fail(p.tok.Pos, what+" is not supported", "") }

// unexpected stops at tok, and blames a mistyped keyword if it can find one.
func (p *parser) unexpected(wanted string) {
	hint := ""
	if p.tok.isName() {
		hint = suggest.Hint(p.tok.key, slices.DeleteFunc(p.tried, func(key string) bool { return !isKeyword(key) }))
	}
	if p.last == p.bareAlias && len(p.last.key) > 2 {
		if meant := suggest.Hint(p.last.key, afterAlias); meant != "" && hint == "" {
			p.fail(p.last.Pos, fmt.Sprintf("unexpected %q", p.last.text), meant)
		}
	}
	p.expected(wanted, hint)
}

func (p *parser) expected(wanted, hint string) {
	found := "the end of the statement"
	if p.tok.kind != tokenEnd {
		found = clip(p.source.Text[p.tok.Pos:p.tok.end], 40)
	}
	if p.tok.kind == tokenWord || p.tok.kind == tokenSymbol {
		found = `"` + found + `"`
	}
	p.fail(p.tok.Pos, fmt.Sprintf("expected %s, found %s", wanted, found), hint)
}

// expectedName is unexpected for a place where a name could stand.
func (p *parser) expectedName(wanted string) {
	if p.tok.kind == tokenWord {
		p.expected(wanted, fmt.Sprintf("%s is a reserved word: to use it as a name, write %q", p.tok.key, p.tok.text))
	}
	p.unexpected(wanted)
}

// descend starts a subtree. Pass its result to ascend when the subtree is complete.
func (p *parser) descend() (outer int) {
	outer, p.deepest = p.deepest, p.depth
	p.depth++
	p.sink()
	return outer
}

func (p *parser) ascend(outer int) {
	p.depth--
	p.deepest = max(p.deepest, outer)
}

// sink notes that the subtree so far has become the left operand of a new
// node. That is how a chain grows deep while the parser does not recurse.
func (p *parser) sink() {
	if p.deepest++; p.deepest > MaxDepth {
		p.fail(p.tok.Pos, fmt.Sprintf("the statement nests or chains more than %d levels deep", MaxDepth),
			"write a long chain of OR as IN (...)")
	}
}

func (p *parser) name() Name {
	if !p.tok.isName() {
		p.expectedName("a name")
	}
	return p.label()
}

// label is a name in a place where even reserved words are names.
func (p *parser) label() Name {
	if p.tok.kind != tokenWord && p.tok.kind != tokenQuoted {
		p.unexpected("a name")
	}
	t := p.take()
	return Name{Pos: t.Pos, Text: t.text, Quoted: t.kind == tokenQuoted}
}

func (p *parser) names() []Name { return bracketed(p, p.name) }

func (p *parser) text(what string) *Literal {
	if p.tok.kind != tokenString {
		p.expected(what, "put it in single quotes")
	}
	t := p.take()
	return &Literal{Pos: t.Pos, Kind: StringLiteral, Text: t.text}
}

func (p *parser) number() *Literal {
	at := p.tok.Pos
	sign := p.acceptAny("-")
	if p.tok.kind != tokenNumber {
		p.unexpected("a number")
	}
	return &Literal{Pos: at, Kind: NumberLiteral, Text: sign + p.take().text}
}

// listEnds may follow a list's trailing comma.
var listEnds = strings.Fields(") ; FROM HAVING ORDER LIMIT")

// list reads items with commas between them and perhaps after the last.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") && p.tok.kind != tokenEnd && !slices.Contains(listEnds, p.tok.key) {
		items = append(items, item())
	}
	return items
}

func bracketed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	if !p.accept(")") {
		p.unexpected(`"," or ")"`)
	}
	return items
}

// clause reads an expression if its keywords come next, and otherwise returns nil.
func (p *parser) clause(first string, rest ...string) Expr {
	if !p.phrase(first, rest...) {
		return nil
	}
	return p.expr()
}
