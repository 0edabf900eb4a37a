package syntax

// tables reads a FROM list.
func (p *parser) tables() TableExpr {
	defer p.ascend(p.descend())
	left := p.joins()
	for at := p.tok.Pos; p.accept(","); at = p.tok.Pos {
		p.sink()
		left = &Join{Pos: at, Kind: "CROSS", Left: left, Right: p.joins()}
	}
	return left
}

func (p *parser) joins() TableExpr {
	left := p.table()
	for join := p.joinKind(); join != nil; join = p.joinKind() {
		p.sink()
		join.Left, join.Right = left, p.table()
		switch {
		case join.Natural || join.Kind == "CROSS":
		case p.expectAny("ON", "USING") == "ON":
			join.On = p.expr()
		default:
			join.Using = p.names()
		}
		left = join
	}
	return left
}

// joinKind reads up to and including JOIN, or returns nil if no join comes next.
func (p *parser) joinKind() *Join {
	if p.tok.is("POSITIONAL") {
		p.refuse("POSITIONAL JOIN")
	}
	join := &Join{Pos: p.tok.Pos, Kind: "INNER"}
	join.Natural = p.accept("NATURAL")
	join.AsOf = !join.Natural && p.accept("ASOF")
	if kind := p.acceptAny("LEFT", "RIGHT", "FULL"); kind != "" {
		join.Kind = kind
		p.accept("OUTER")
	} else if kind := p.acceptAny("INNER", "CROSS", "SEMI", "ANTI"); kind != "" {
		join.Kind = kind
	}
	if p.tok.Pos == join.Pos && !p.tok.is("JOIN") {
		return nil
	}
	p.expect("JOIN")
	return join
}

func (p *parser) table() TableExpr {
	at := p.tok.Pos
	switch lateral := p.accept("LATERAL"); {
	case lateral || p.atSubquery():
		return &DerivedTable{Pos: at, Lateral: lateral, Query: p.subquery(), Alias: p.tableAlias()}
	case p.accept("("):
		inner := p.tables()
		p.expect(")")
		return inner
	case p.tok.kind == tokenString:
		p.fail(at, "reading a file is not supported", "write a relation's name without single quotes")
	case p.tok.isName() && p.peek().is("("):
		call := &Call{Pos: at, Func: p.name().Text}
		p.expect("(")
		p.arguments(call)
		p.expect(")")
		return &TableFunction{Call: call, Alias: p.tableAlias()}
	}
	return p.tableRef()
}

func (p *parser) tableRef() *TableRef {
	return &TableRef{Name: p.relationName(), Alias: p.tableAlias()}
}

func (p *parser) relationName() Name {
	name := p.name()
	switch p.tok.key {
	case ".":
		p.refuse("a name with a schema")
	case "-":
		p.fail(p.tok.Pos, `a name cannot hold "-" unless it is in double quotes`, "use _ instead")
	}
	return name
}

func (p *parser) tableAlias() Alias {
	if name := p.alias(); name.Text != "" {
		return p.withColumns(name)
	}
	return Alias{}
}

// withColumns reads the optional list of column names after a name.
func (p *parser) withColumns(name Name) Alias {
	if p.tok.is("(") && p.peek().isName() {
		return Alias{Name: name, Columns: p.names()}
	}
	return Alias{Name: name}
}
