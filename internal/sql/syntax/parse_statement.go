package syntax

func (p *parser) statement() Stmt {
	if p.tok.startsQuery() || p.tok.is("(") {
		return p.query()
	}
	defer p.ascend(p.descend())
	at := p.tok.Pos
	if p.accept("TRUNCATE") {
		p.accept("TABLE")
		return &Delete{Pos: at, Table: &TableRef{Name: p.relationName()}}
	}
	if p.tok.is("ALTER") {
		p.refuse("ALTER")
	}
	switch p.expectAny("SELECT", "CREATE", "INSERT", "UPDATE", "DELETE", "DROP", "EXPLAIN", "INTERMITTENT") {
	case "CREATE":
		return p.create(at)
	case "INSERT":
		return p.insert(at)
	case "UPDATE":
		return p.update(at)
	case "DELETE":
		return p.delete(at)
	case "DROP":
		return p.drop(at)
	case "EXPLAIN":
		return p.explain(at)
	default:
		return p.intermittent(at)
	}
}

func (p *parser) insert(at Pos) Stmt {
	s := &Insert{Pos: at}
	if p.accept("OR") {
		s.OnConflict = p.expectAny("REPLACE", "IGNORE")
	}
	p.expect("INTO")
	s.Table = p.relationName()
	if s.ByName = p.acceptPair("BY", "NAME"); !s.ByName {
		p.acceptPair("BY", "POSITION")
		if p.tok.is("(") && !p.atSubquery() {
			s.Columns = p.names()
		}
	}
	if s.Columns != nil || s.ByName || !p.phrase("DEFAULT", "VALUES") {
		s.Query = p.query()
	}
	if s.OnConflict == "" && p.phrase("ON", "CONFLICT") {
		p.onConflict(s)
	}
	p.refuseReturning()
	return s
}

func (p *parser) onConflict(s *Insert) {
	if p.tok.is("(") {
		s.Target = p.names()
	}
	p.expect("DO")
	if s.OnConflict = "IGNORE"; p.expectAny("NOTHING", "UPDATE") == "UPDATE" {
		s.OnConflict, s.Set = "UPDATE", p.assignments()
	}
	if p.tok.is("WHERE") {
		p.refuse("ON CONFLICT with WHERE")
	}
}

func (p *parser) refuseReturning() {
	if p.tok.is("RETURNING") {
		p.refuse("RETURNING")
	}
}

func (p *parser) explain(at Pos) Stmt {
	s := &Explain{Pos: at, Analyze: p.accept("ANALYZE")}
	alone := p.peek().kind == tokenEnd || p.peek().is(";")
	if p.tok.isName() && alone || p.phrase("MATERIALIZED", "VIEW") || p.accept("VIEW") {
		s.Name = p.relationName()
	} else {
		s.Stmt = p.statement()
	}
	return s
}

func (p *parser) assignments() []Assignment {
	p.expect("SET")
	return list(p, func() Assignment {
		column := p.name()
		p.expect("=")
		return Assignment{Column: column, Value: p.value()}
	})
}

func (p *parser) update(at Pos) Stmt {
	s := &Update{Pos: at, Table: p.tableRef(), Set: p.assignments()}
	if p.accept("FROM") {
		s.From = p.tables()
	}
	s.Where = p.clause("WHERE")
	p.refuseReturning()
	return s
}

func (p *parser) delete(at Pos) Stmt {
	p.expect("FROM")
	s := &Delete{Pos: at, Table: p.tableRef()}
	if p.accept("USING") {
		s.Using = p.tables()
	}
	s.Where = p.clause("WHERE")
	p.refuseReturning()
	return s
}

func (p *parser) drop(at Pos) Stmt {
	p.refuseIndex("DROP")
	s := &Drop{Pos: at, Kind: "VIEW"}
	if !p.phrase("MATERIALIZED", "VIEW") {
		s.Kind = p.expectAny("STREAM", "TABLE", "VIEW", "ALERT", "CONSTRAINT")
	}
	s.IfExists = p.acceptPair("IF", "EXISTS")
	s.Name = p.relationName()
	s.Cascade = p.acceptAny("CASCADE", "RESTRICT") == "CASCADE"
	return s
}

func (p *parser) intermittent(at Pos) Stmt {
	s := &Intermittent{Pos: at, Snapshot: p.expectAny("CHANGES", "SNAPSHOT") == "SNAPSHOT"}
	if p.accept("MEMORY") {
		s.Memory = p.text("a size")
	}
	s.Query = p.query()
	if p.tok.is("INTERVAL") {
		s.Every = p.primary()
	}
	if !p.accept("TERMINATE") {
		return s
	}
	switch on := p.accept("ON"); {
	case (!on || p.peek().is("INTERVAL")) && p.accept("AFTER"):
		s.After = p.expr()
	case (!on || p.peek().kind == tokenNumber) && p.accept("REFRESHES"):
		s.Refreshes = p.number()
	case on:
		s.Until = p.expr()
	default:
		p.unexpected("ON")
	}
	return s
}
