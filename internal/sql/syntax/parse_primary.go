package syntax

import (
	"slices"
	"strings"
)

// primary reads an expression that has no operator outside brackets.
func (p *parser) primary() Expr {
	at := p.tok.Pos
	switch {
	case p.tok.kind == tokenNumber:
		return p.number()
	case p.tok.kind == tokenString:
		return p.text("text")
	case p.accept("NULL"):
		return &Literal{Pos: at}
	case p.accept("TRUE"), p.accept("FALSE"):
		return &Literal{Pos: at, Kind: BoolLiteral, Text: strings.ToLower(p.last.key)}
	case p.accept("CASE"):
		return p.caseExpr(at)
	case p.atSubquery():
		return &Subquery{Pos: at, Query: p.subquery()}
	case p.tok.is("("):
		return p.brackets()
	case p.tok.is("["):
		p.refuse("the operator " + p.tok.key)
	}
	next := p.peek()
	switch {
	case p.tok.is("INTERVAL") && (next.kind == tokenString || next.kind == tokenNumber || next.is("(")):
		return p.interval()
	case next.is("(") && (p.tok.isName() || p.tok.is("CAST") || p.tok.is("LEFT") || p.tok.is("RIGHT")):
		return p.call()
	case !p.tok.isName():
		p.expectedName("an expression")
	case p.tok.kind == tokenWord && next.kind == tokenString, p.atZonedType():
		typeName := p.typeName()
		return &Cast{Pos: at, Type: typeName, Operand: p.text("a value")}
	}
	return p.columnRef()
}

func (p *parser) columnRef() *ColumnRef {
	name := p.name()
	ref := &ColumnRef{Pos: name.Pos, Column: name}
	if p.accept(".") {
		ref.Table, ref.Column = name, p.label()
	}
	if p.tok.is(".") {
		p.refuse("a name with more than two parts")
	}
	return ref
}

func (p *parser) brackets() Expr {
	at := p.tok.Pos
	if p.acceptPair("(", ")") {
		return &Row{Pos: at}
	}
	items := bracketed(p, p.expr)
	if len(items) == 1 {
		return items[0]
	}
	return &Row{Pos: at, Items: items}
}

func (p *parser) caseExpr(at Pos) Expr {
	c := &Case{Pos: at}
	if !p.tok.is("WHEN") {
		c.Operand = p.expr()
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		condition := p.expr()
		p.expect("THEN")
		c.Whens = append(c.Whens, When{Condition: condition, Result: p.expr()})
	}
	c.Else = p.clause("ELSE")
	p.expect("END")
	return c
}

// interval reads INTERVAL '1 hour', INTERVAL '1' HOUR, INTERVAL 1 HOUR and INTERVAL (n) HOUR.
func (p *parser) interval() Expr {
	at := p.take().Pos
	amount := p.primary()
	text, ok := amount.(*Literal)
	quoted := ok && text.Kind == StringLiteral
	// After text that has its own unit, a word such as hour is an alias.
	if !quoted || strings.Trim(text.Text, "+-0123456789. ") == "" {
		if unit := p.intervalUnit(); unit != "" {
			if p.tok.is("TO") {
				p.refuse("an INTERVAL with a range of units")
			}
			return &Interval{Pos: at, Amount: amount, Unit: unit}
		}
	}
	if ok && !quoted {
		p.unexpected("a unit such as MINUTE")
	}
	return &Cast{Pos: at, Operand: amount, Type: TypeName{Pos: at, Name: "INTERVAL"}}
}

func (p *parser) intervalUnit() string {
	unit := strings.TrimSuffix(p.tok.key, "S")
	switch p.tok.key {
	case "CENTURIES":
		unit = "CENTURY"
	case "MILLENNIA":
		unit = "MILLENNIUM"
	}
	if !slices.Contains(intervalUnits, unit) {
		p.tried = append(p.tried, intervalUnits...)
		return ""
	}
	p.take()
	return strings.ToLower(unit)
}

func (p *parser) atZonedType() bool {
	ahead := p.lex
	with := ahead.next()
	return p.tok.is("TIMESTAMP") && (with.is("WITH") || with.is("WITHOUT")) && ahead.next().is("TIME")
}

func (p *parser) typeName() TypeName {
	if !p.tok.isName() {
		p.expected("a type", "the types are BOOLEAN, BIGINT, DOUBLE, TEXT, TIMESTAMP, DATE and INTERVAL")
	}
	word := p.take()
	t := TypeName{Pos: word.Pos, Name: strings.ToUpper(word.text)}
	switch t.Name {
	case "DOUBLE":
		p.accept("PRECISION")
	case "CHARACTER", "CHAR":
		p.accept("VARYING")
	}
	if p.tok.is("(") {
		t.Args = bracketed(p, func() string { return p.number().Text })
	}
	if p.acceptPair("WITH", "TIME") {
		p.expect("ZONE")
		t.Name += "TZ"
	} else if p.acceptPair("WITHOUT", "TIME") {
		p.expect("ZONE")
	}
	if p.tok.is("[") {
		p.refuse("a list type")
	}
	return t
}
