package syntax

import "strings"

// call reads name(...), with the special forms that look like calls.
func (p *parser) call() Expr {
	name := p.take()
	if name.is("EXISTS") {
		return &Subquery{Pos: name.Pos, Query: p.subquery(), Exists: true}
	}
	c := &Call{Pos: name.Pos, Func: strings.ToLower(name.text)}
	p.expect("(")
	switch name.key {
	case "CAST", "TRY_CAST":
		cast := &Cast{Pos: name.Pos, Operand: p.expr(), Try: name.is("TRY_CAST")}
		p.expect("AS")
		cast.Type = p.typeName()
		p.expect(")")
		return cast
	case "EXTRACT":
		p.extract(c)
	case "POSITION":
		needle := p.exprAbove(powerMatch)
		p.expect("IN")
		c.Args, c.Special = []Expr{p.expr(), needle}, true
	case "TRIM":
		p.trim(c)
	case "SUBSTRING":
		p.substring(c)
	default:
		p.arguments(c)
	}
	if !p.accept(")") {
		p.unexpected(`"," or ")"`)
	}
	p.callSuffix(c)
	return c
}

func (p *parser) arguments(c *Call) {
	c.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	switch {
	case p.accept("*"):
		c.Args = []Expr{&Star{Pos: p.last.Pos}}
	case !p.tok.is(")"):
		c.Args = list(p, p.expr)
	}
	c.OrderBy = p.orderBy()
	if c.IgnoreNulls = p.phrase("IGNORE", "NULLS"); !c.IgnoreNulls {
		p.phrase("RESPECT", "NULLS")
	}
}

func (p *parser) callSuffix(c *Call) {
	if p.acceptPair("WITHIN", "GROUP") {
		p.expect("(", "ORDER", "BY")
		c.OrderBy = list(p, p.orderItem)
		p.expect(")")
	}
	if p.acceptPair("FILTER", "(") {
		p.accept("WHERE")
		c.Filter = p.expr()
		p.expect(")")
	}
	if at := p.tok.Pos; p.accept("OVER") {
		if p.tok.is("(") {
			c.Over = p.window()
		} else {
			c.Over = &Window{Base: p.name()}
		}
		c.Over.Pos = at
	}
}

func (p *parser) extract(c *Call) {
	if p.tok.kind != tokenString && !p.tok.isName() {
		p.unexpected("a part such as HOUR")
	}
	part := p.take()
	p.expect("FROM")
	c.Func, c.Special = "date_part", true
	c.Args = []Expr{&Literal{Pos: part.Pos, Kind: StringLiteral, Text: strings.ToLower(part.text)}, p.expr()}
}

func (p *parser) trim(c *Call) {
	c.Special = true
	switch p.acceptAny("LEADING", "TRAILING", "BOTH") {
	case "LEADING":
		c.Func = "ltrim"
	case "TRAILING":
		c.Func = "rtrim"
	}
	if !p.tok.is("FROM") {
		c.Args = list(p, p.expr)
	}
	if from := p.clause("FROM"); from != nil {
		c.Args = append([]Expr{from}, c.Args...)
	}
}

func (p *parser) substring(c *Call) {
	c.Args, c.Special = list(p, p.expr), true
	if from := p.clause("FROM"); from != nil {
		c.Args = append(c.Args, from)
	}
	if length := p.clause("FOR"); length != nil {
		if len(c.Args) == 1 {
			c.Args = append(c.Args, &Literal{Pos: length.At(), Kind: NumberLiteral, Text: "1"})
		}
		c.Args = append(c.Args, length)
	}
}

func (p *parser) window() *Window {
	w := &Window{Pos: p.tok.Pos}
	p.expect("(")
	if p.tok.isName() && !p.peek().is("BY") && !p.tok.is("ROWS") && !p.tok.is("RANGE") && !p.tok.is("GROUPS") {
		w.Base = p.name()
	}
	if p.phrase("PARTITION", "BY") {
		w.PartitionBy = list(p, p.expr)
	}
	w.OrderBy = p.orderBy()
	if unit := p.acceptAny("ROWS", "RANGE", "GROUPS"); unit != "" {
		w.Frame = p.frame(unit)
	}
	p.expect(")")
	return w
}

func (p *parser) frame(unit string) *Frame {
	f := &Frame{Pos: p.last.Pos, Unit: unit, End: FrameBound{Side: "CURRENT ROW"}}
	between := p.accept("BETWEEN")
	f.Start = p.frameBound()
	if between {
		p.expect("AND")
		f.End = p.frameBound()
	}
	switch {
	case !p.accept("EXCLUDE"), p.phrase("NO", "OTHERS"):
	case p.phrase("CURRENT", "ROW"):
		f.Exclude = "CURRENT ROW"
	default:
		f.Exclude = p.expectAny("GROUP", "TIES")
	}
	return f
}

func (p *parser) frameBound() (bound FrameBound) {
	if p.acceptPair("CURRENT", "ROW") {
		return FrameBound{Side: "CURRENT ROW"}
	}
	if !p.accept("UNBOUNDED") {
		bound.Offset = p.exprAbove(powerAnd)
	}
	bound.Side = p.expectAny("PRECEDING", "FOLLOWING")
	return bound
}
