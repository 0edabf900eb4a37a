package syntax

import "slices"

func (t token) startsQuery() bool {
	return t.is("SELECT") || t.is("WITH") || t.is("FROM") || t.is("VALUES")
}

// atSubquery reports whether tok is a bracket that holds a query. After
// several brackets, what follows the inner query decides: ((SELECT 1) + 2)
// is an expression, and ((SELECT 1) UNION (SELECT 2)) a query.
func (p *parser) atSubquery() bool {
	ahead, open, t := p.lex, 0, p.tok
	for ; t.is("(") && open <= MaxDepth; t = ahead.next() {
		open++
	}
	if open == 0 || !t.startsQuery() || t.is("VALUES") && !peekIs(ahead, "(") {
		return false
	}
	for level := open; open > 1 && t.kind != tokenEnd; t = ahead.next() {
		// Each enclosing bracket reads this text again, so the total needs a limit.
		if p.reread += int(t.end - t.Pos); p.reread > 2*MaxStatementBytes {
			p.fail(p.tok.Pos, "a subquery this long cannot be in brackets this many levels deep", "")
		}
		if t.is("(") {
			level++
		} else if t.is(")") {
			level--
		}
		if level < open {
			open = level
			if !peekIs(ahead, ")", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET") {
				return false
			}
		}
	}
	return true
}

func peekIs(ahead lexer, keys ...string) bool { return slices.Contains(keys, ahead.next().key) }

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	q.Text = p.source.Text[q.Pos:p.last.end]
	p.expect(")")
	return q
}

func (p *parser) query() *Query {
	defer p.ascend(p.descend())
	q := &Query{Pos: p.tok.Pos}
	if p.accept("WITH") {
		q.Recursive = p.accept("RECURSIVE")
		q.With = list(p, p.cte)
	}
	q.Body = p.setOperations(p.intersection, "UNION", "EXCEPT")
	q.OrderBy = p.orderBy()
	q.Offset = p.offset()
	q.Limit = p.limit()
	if q.Offset == nil {
		q.Offset = p.offset()
	}
	return q
}

func (p *parser) offset() Expr {
	offset := p.clause("OFFSET")
	if offset != nil {
		p.acceptAny("ROW", "ROWS")
	}
	return offset
}

func (p *parser) limit() Expr {
	if p.acceptPair("LIMIT", "ALL") {
		return nil
	}
	if !p.accept("FETCH") {
		return p.clause("LIMIT")
	}
	p.expectAny("FIRST", "NEXT")
	count := &Literal{Pos: p.tok.Pos, Kind: NumberLiteral, Text: "1"}
	if p.tok.kind == tokenNumber {
		count = p.number()
	}
	p.expectAny("ROW", "ROWS")
	p.expect("ONLY")
	return count
}

func (p *parser) cte() CTE {
	alias := p.withColumns(p.name())
	p.expect("AS")
	if !p.phrase("NOT", "MATERIALIZED") {
		p.accept("MATERIALIZED")
	}
	return CTE{Alias: alias, Query: p.subquery()}
}

func (p *parser) intersection() QueryBody { return p.setOperations(p.queryTerm, "INTERSECT") }

func (p *parser) setOperations(operand func() QueryBody, ops ...string) QueryBody {
	left := operand()
	for op := p.acceptAny(ops...); op != ""; op = p.acceptAny(ops...) {
		p.sink()
		set := &SetOperation{Pos: p.last.Pos, Op: op, Left: left}
		set.All = p.acceptAny("ALL", "DISTINCT") == "ALL"
		set.ByName = p.phrase("BY", "NAME")
		set.Right = operand()
		left = set
	}
	return left
}

func (p *parser) queryTerm() QueryBody {
	switch at := p.tok.Pos; {
	case p.tok.is("("):
		return p.subquery()
	case p.accept("VALUES"):
		return &Values{Pos: at, Rows: list(p, p.valuesRow)}
	}
	return p.selectBlock()
}

func (p *parser) valuesRow() *Row {
	at := p.tok.Pos
	return &Row{Pos: at, Items: bracketed(p, p.value)}
}

func (p *parser) value() Expr {
	if p.accept("DEFAULT") {
		return &Default{Pos: p.last.Pos}
	}
	return p.expr()
}

func (p *parser) selectBlock() *Select {
	s := &Select{Pos: p.tok.Pos}
	if p.accept("FROM") {
		s.From, s.Items = p.tables(), []SelectItem{{Expr: &Star{Pos: s.Pos}}}
	}
	if s.From == nil || p.tok.is("SELECT") {
		p.expect("SELECT")
		if s.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"; s.Distinct && p.accept("ON") {
			s.DistinctOn = bracketed(p, p.expr)
		}
		s.Items = list(p, p.selectItem)
	}
	if s.From == nil && p.accept("FROM") {
		s.From = p.tables()
	}
	s.Where = p.clause("WHERE")
	if p.phrase("GROUP", "BY") {
		if s.GroupAll = p.acceptAny("ALL", "*") != ""; !s.GroupAll {
			s.GroupBy = list(p, p.groupItem)
		}
	}
	s.Having = p.clause("HAVING")
	if p.accept("WINDOW") {
		s.Windows = list(p, p.namedWindow)
	}
	s.Qualify = p.clause("QUALIFY")
	return s
}

func (p *parser) groupItem() Expr {
	if (p.tok.is("ROLLUP") || p.tok.is("CUBE")) && p.peek().is("(") {
		p.refuse(p.tok.key)
	}
	if p.tok.is("GROUPING") && p.peek().is("SETS") {
		p.refuse("GROUPING SETS")
	}
	return p.expr()
}

func (p *parser) namedWindow() NamedWindow {
	name := p.name()
	p.expect("AS")
	return NamedWindow{Name: name, Window: p.window()}
}

func (p *parser) selectItem() SelectItem {
	star := &Star{Pos: p.tok.Pos}
	if ahead := p.lex; p.tok.isName() && ahead.next().is(".") && ahead.next().is("*") {
		star.Table = p.name()
		p.take()
	}
	if !p.accept("*") {
		return SelectItem{Expr: p.expr(), Alias: p.alias()}
	}
	if p.accept("EXCLUDE") {
		if p.tok.is("(") {
			star.Exclude = p.names()
		} else {
			star.Exclude = []Name{p.name()}
		}
	}
	if p.accept("REPLACE") {
		if p.tok.is("(") {
			star.Replace = bracketed(p, p.replacement)
		} else {
			star.Replace = []SelectItem{p.replacement()}
		}
	}
	if p.tok.is("RENAME") {
		p.refuse("* " + p.tok.key)
	}
	return SelectItem{Expr: star}
}

func (p *parser) replacement() SelectItem {
	value := p.expr()
	p.expect("AS")
	return SelectItem{Expr: value, Alias: p.label()}
}

// alias reads an optional alias, with or without AS.
func (p *parser) alias() Name {
	switch {
	case p.accept("AS"):
		if p.tok.kind == tokenString && p.tok.text != "" {
			t := p.take()
			return Name{Pos: t.Pos, Text: t.text, Quoted: true}
		}
		return p.label()
	case p.tok.isName() && !slices.Contains(clauseWords, p.tok.key):
		p.bareAlias = p.tok
		return p.label()
	}
	return Name{}
}

func (p *parser) orderBy() []OrderItem {
	if !p.phrase("ORDER", "BY") {
		return nil
	}
	if at := p.tok.Pos; p.acceptAny("ALL", "*") != "" {
		return []OrderItem{p.direction(&Star{Pos: at})}
	}
	return list(p, p.orderItem)
}

func (p *parser) orderItem() OrderItem { return p.direction(p.expr()) }

func (p *parser) direction(key Expr) OrderItem {
	item := OrderItem{Expr: key, Descending: p.acceptAny("ASC", "DESC") == "DESC"}
	item.NullsFirst = p.accept("NULLS") && p.expectAny("FIRST", "LAST") == "FIRST"
	return item
}
