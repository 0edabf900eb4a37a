package syntax

import "strings"

// How tightly operators bind, as in DuckDB.
const (
	powerNone = iota
	powerOr
	powerAnd
	powerNot
	powerIs
	powerCompare
	powerMatch
	powerConcat
	powerAdd
	powerMultiply
	powerExponent
	powerZone
	powerSign
	powerCast
)

func (p *parser) expr() Expr { return p.exprAbove(powerNone) }

// exprAbove reads an expression whose operators all bind more tightly than floor.
func (p *parser) exprAbove(floor int) Expr {
	defer p.ascend(p.descend())
	left := p.prefix()
	for power := p.power(); power > floor; power = p.power() {
		p.sink()
		left = p.infix(left, power)
	}
	return left
}

// power returns how tightly tok binds as an operator after an operand.
func (p *parser) power() int {
	switch p.tok.key {
	case "OR":
		return powerOr
	case "AND":
		return powerAnd
	case "IS", "ISNULL", "NOTNULL":
		return powerIs
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=":
		return powerCompare
	case "BETWEEN", "IN", "LIKE", "ILIKE":
		return powerMatch
	case "NOT":
		if !p.peek().is("NULL") {
			return powerMatch
		}
	case "||", "&", "|", "<<", ">>":
		return powerConcat
	case "+", "-":
		return powerAdd
	case "*", "/", "//", "%":
		return powerMultiply
	case "^", "**":
		return powerExponent
	case "AT":
		if p.peek().is("TIME") {
			return powerZone
		}
	case "::":
		return powerCast
	case "&&":
		p.fail(p.tok.Pos, "the operator && is not supported", "write AND")
	case "~", "!", "->", "->>", "[", "COLLATE", "SIMILAR":
		p.refuse("the operator " + p.tok.key)
	}
	p.tried = append(p.tried, "AND", "OR", "BETWEEN", "LIKE")
	return powerNone
}

func (p *parser) prefix() Expr {
	at := p.tok.Pos
	if p.accept("NOT") {
		return &Unary{Pos: at, Op: "NOT", Operand: p.exprAbove(powerNot)}
	}
	if p.accept("~") {
		return &Unary{Pos: at, Op: "~", Operand: p.exprAbove(powerConcat)}
	}
	sign := p.acceptAny("-", "+")
	if sign == "" {
		return p.primary()
	}
	operand := p.exprAbove(powerSign)
	// The least BIGINT can only be written if the sign is part of the number.
	if n, ok := operand.(*Literal); ok && sign == "-" && n.Kind == NumberLiteral && n.Text[0] != '-' {
		return &Literal{Pos: at, Kind: NumberLiteral, Text: "-" + n.Text}
	}
	return &Unary{Pos: at, Op: sign, Operand: operand}
}

func (p *parser) infix(left Expr, power int) Expr {
	at := p.tok.Pos
	switch power {
	case powerIs:
		return p.is(left)
	case powerCompare:
		return p.comparison(left)
	case powerMatch:
		return p.match(left)
	case powerZone:
		p.expect("AT", "TIME", "ZONE")
		return &Call{Pos: at, Func: "timezone", Args: []Expr{p.exprAbove(power), left}, Special: true}
	case powerCast:
		p.take()
		return &Cast{Pos: at, Operand: left, Type: p.typeName()}
	}
	return &Binary{Pos: at, Op: p.take().key, Left: left, Right: p.exprAbove(power)}
}

func (p *parser) is(left Expr) Expr {
	word := p.take()
	test := &Is{Pos: word.Pos, Operand: left, Not: word.is("NOTNULL"), Value: &Literal{Pos: word.Pos}}
	if !word.is("IS") {
		return test
	}
	test.Not = p.accept("NOT")
	switch key := p.expectAny("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT"); key {
	case "TRUE", "FALSE":
		test.Value.Kind, test.Value.Text = BoolLiteral, strings.ToLower(key)
	case "DISTINCT":
		p.expect("FROM")
		op := "IS DISTINCT FROM"
		if test.Not {
			op = "IS NOT DISTINCT FROM"
		}
		return &Binary{Pos: word.Pos, Op: op, Left: left, Right: p.exprAbove(powerIs)}
	}
	return test
}

func (p *parser) comparison(left Expr) Expr {
	at := p.tok.Pos
	op := p.take().key
	switch op {
	case "==":
		op = "="
	case "!=":
		op = "<>"
	}
	if quantifier := p.acceptAny("ANY", "SOME", "ALL"); quantifier != "" {
		return &Quantified{Pos: at, Op: op, Operand: left, All: quantifier == "ALL", Query: p.subquery()}
	}
	right := p.exprAbove(powerCompare)
	if p.power() == powerCompare {
		p.fail(p.tok.Pos, "comparisons cannot be chained", "use AND or BETWEEN")
	}
	return &Binary{Pos: at, Op: op, Left: left, Right: right}
}

func (p *parser) match(left Expr) Expr {
	at := p.tok.Pos
	not := p.accept("NOT")
	switch key := p.expectAny("BETWEEN", "IN", "LIKE", "ILIKE"); key {
	case "BETWEEN":
		low := p.exprAbove(powerNot)
		p.expect("AND")
		return &Between{Pos: at, Operand: left, Low: low, High: p.exprAbove(powerMatch), Not: not}
	case "IN":
		in := &In{Pos: at, Operand: left, Not: not}
		if p.atSubquery() {
			in.Query = p.subquery()
		} else {
			in.List = bracketed(p, p.expr)
		}
		return in
	default:
		like := &Like{Pos: at, Operand: left, Pattern: p.exprAbove(powerMatch), Not: not, IgnoreCase: key == "ILIKE"}
		if p.accept("ESCAPE") {
			like.Escape = p.exprAbove(powerMatch)
		}
		return like
	}
}
