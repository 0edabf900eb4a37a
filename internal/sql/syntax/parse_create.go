package syntax

import "strings"

func (p *parser) createHead(at Pos) (head Create, kind string) {
	head = Create{Pos: at, OrReplace: p.phrase("OR", "REPLACE")}
	p.refuseIndex("CREATE")
	kind = p.expectAny("STREAM", "MATERIALIZED", "VIEW", "TABLE", "ALERT", "CONSTRAINT")
	if kind == "MATERIALIZED" {
		p.expect("VIEW")
	}
	if head.IfNotExists = p.acceptPair("IF", "NOT"); head.IfNotExists {
		p.expect("EXISTS")
	}
	head.Name = p.relationName()
	return head, kind
}

func (p *parser) refuseIndex(verb string) {
	if p.tok.is("INDEX") || p.tok.is("UNIQUE") && p.peek().is("INDEX") {
		p.fail(p.tok.Pos, verb+" INDEX is not supported", "views index themselves, and a table's PRIMARY KEY keeps its rows unique")
	}
}

// refuseConstraint names the constraints that a table cannot have.
func (p *parser) refuseConstraint() {
	if p.tok.is("UNIQUE") || p.tok.is("CHECK") || p.tok.is("FOREIGN") && p.peek().is("KEY") {
		p.fail(p.tok.Pos, "a "+p.tok.key+" constraint is not supported", "the constraints are PRIMARY KEY and NOT NULL")
	}
}

func (p *parser) create(at Pos) Stmt {
	head, kind := p.createHead(at)
	switch kind {
	case "STREAM":
		return p.createStream(head)
	case "TABLE":
		return p.createTable(head)
	case "ALERT":
		return p.createAlert(head)
	case "CONSTRAINT":
		return p.createConstraint(head)
	}
	return p.createView(head, kind == "MATERIALIZED")
}

func (p *parser) createStream(head Create) Stmt {
	s := &CreateStream{Create: head, Columns: bracketed(p, p.columnDef), Where: p.clause("WHERE"), Options: p.options()}
	if s.Where == nil {
		s.Where = p.clause("WHERE")
	}
	return s
}

func (p *parser) createTable(head Create) Stmt {
	s := &CreateTable{Create: head}
	if p.accept("AS") {
		s.Query = p.query()
	} else {
		bracketed(p, func() bool {
			if p.accept("CONSTRAINT") {
				p.name()
			}
			p.refuseConstraint()
			if s.PrimaryKey == nil && p.phrase("PRIMARY", "KEY") {
				s.PrimaryKey = p.names()
			} else {
				s.Columns = append(s.Columns, p.columnDef())
			}
			return true
		})
	}
	s.Options = p.options()
	return s
}

func (p *parser) columnDef() ColumnDef {
	c := ColumnDef{Name: p.name(), Type: p.typeName()}
	for {
		switch {
		case c.From == nil && p.accept("FROM"):
			c.From = p.columnSource()
		case c.Default == nil && p.accept("DEFAULT"):
			c.Default = p.expr()
		case p.phrase("EVENT", "TIME"):
			c.EventTime = true
		case p.phrase("PRIMARY", "KEY"):
			c.PrimaryKey = true
		case p.phrase("NOT", "NULL"):
			c.NotNull = true
		case p.tok.is("REFERENCES"):
			p.refuse("REFERENCES")
		case !p.accept("NULL"):
			p.refuseConstraint()
			return c
		}
	}
}

func (p *parser) columnSource() *ColumnSource {
	s := &ColumnSource{Pos: p.tok.Pos}
	switch s.Kind = p.acceptAny("TOPIC", "ARRIVAL", "ROOT"); {
	case s.Kind == "TOPIC":
		p.expect("(")
		s.Value = p.number()
		p.expect(")")
	case s.Kind == "ROOT":
		s.Value = p.text("a path")
	case s.Kind == "" && p.tok.kind == tokenWord:
		p.unexpected("a path such as '$.temp', TOPIC(n), ARRIVAL or ROOT")
	case s.Kind == "":
		s.Kind, s.Value = "PATH", p.text("a path such as '$.temp'")
	}
	return s
}

func (p *parser) options() []Option {
	if !p.accept("WITH") {
		return nil
	}
	return bracketed(p, func() Option {
		name := p.label()
		p.expect("=")
		return Option{Name: name, Value: p.optionValue()}
	})
}

func (p *parser) optionValue() *Literal {
	switch at := p.tok.Pos; {
	case p.accept("TRUE"), p.accept("FALSE"):
		return &Literal{Pos: at, Kind: BoolLiteral, Text: strings.ToLower(p.last.key)}
	case p.tok.kind == tokenNumber, p.tok.is("-"):
		return p.number()
	}
	p.accept("INTERVAL")
	return p.text("a value")
}

func (p *parser) createView(head Create, materialized bool) Stmt {
	s := &CreateView{Create: head, Materialized: materialized, Columns: p.withColumns(head.Name).Columns, Options: p.options()}
	p.expect("AS")
	start := p.tok.Pos
	s.Query = p.query()
	s.Query.Text = p.source.Text[start:p.last.end]
	for {
		switch {
		case s.Refresh == nil && p.phrase("REFRESH", "WHEN"):
			start = p.tok.Pos
			s.Refresh = p.refresh()
			s.Refresh.Text = p.source.Text[start:p.last.end]
		case s.Publish == nil && p.accept("PUBLISH"):
			s.Publish = p.publish()
		case s.Options == nil && p.tok.is("WITH"):
			s.Options = p.options()
		default:
			return s
		}
	}
}

func (p *parser) refresh() *Refresh {
	defer p.ascend(p.descend())
	return p.refreshChain("OR", func() *Refresh { return p.refreshChain("AND", p.refreshTerm) })
}

func (p *parser) refreshChain(op string, part func() *Refresh) *Refresh {
	parts := []*Refresh{part()}
	for p.accept(op) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &Refresh{Pos: parts[0].Pos, Kind: op, Parts: parts}
}

func (p *parser) refreshTerm() *Refresh {
	r := &Refresh{Pos: p.tok.Pos, Kind: p.tok.key}
	switch {
	case p.accept("("):
		r = p.refresh()
		p.expect(")")
		return r
	case p.tok.is("INTERVAL"):
		r.Value = p.interval()
		return r
	}
	switch p.expectAny("INTERVAL", "CHANGE", "PENDING", "AT") {
	case "CHANGE":
		p.expect("(")
		r.Column = p.name()
		p.expect(")", ">")
		r.Value, r.Percent = p.number(), p.acceptAny("PERCENT", "%") != ""
	case "PENDING":
		p.expect(">")
		r.Value = p.number()
		p.accept("ROWS")
	case "AT":
		r.Value = p.text("a time such as '06:30'")
		if p.phrase("TIME", "ZONE") {
			r.Zone = p.text("a time zone")
		}
	}
	return r
}

// publish reads what follows PUBLISH.
func (p *parser) publish() *Publish {
	s := &Publish{Pos: p.last.Pos}
	p.expect("TO")
	s.Topic, s.Retained = p.text("a topic"), p.accept("RETAINED")
	if p.accept("VIA") {
		s.Via = list(p, p.name)
	}
	s.Retained = s.Retained || p.accept("RETAINED")
	return s
}

func (p *parser) createAlert(head Create) Stmt {
	p.expect("ON")
	s := &CreateAlert{Create: head, On: p.joins(), Where: p.clause("WHERE")}
	if p.accept("PER") {
		if p.tok.is("(") {
			s.Per = bracketed(p, p.columnRef)
		} else {
			s.Per = list(p, p.columnRef)
		}
	}
	if s.Where == nil {
		s.Where = p.clause("WHERE")
	}
	p.expect("WHEN")
	if s.Silent = p.acceptPair("SILENT", "FOR"); s.Silent {
		s.For = p.expr()
	} else {
		s.When, s.For = p.expr(), p.clause("FOR")
	}
	for p.alertClause(s) {
	}
	if s.Publish == nil {
		p.unexpected("PUBLISH TO")
	}
	return s
}

// alertClause reads one of the clauses after WHEN, which may come in any order.
func (p *parser) alertClause(s *CreateAlert) bool {
	switch at := p.tok.Pos; {
	case s.Clear == nil && p.phrase("CLEAR", "WHEN"):
		s.Clear = p.expr()
	case s.Expect == nil && p.accept("EXPECT"):
		s.Expect = p.subquery()
	case s.ResolveMissing == 0 && p.phrase("ON", "MISSING", "RESOLVE"):
		s.ResolveMissing = at
	case s.Publish == nil && p.accept("PUBLISH"):
		s.Publish = p.publish()
	case s.Options == nil && p.tok.is("WITH"):
		s.Options = p.options()
	default:
		return false
	}
	return true
}

func (p *parser) createConstraint(head Create) Stmt {
	p.expect("ON")
	s := &CreateConstraint{Create: head, On: p.relationName(), Where: p.clause("WHERE"), Check: p.clause("CHECK")}
	if p.phrase("AT", "MOST") {
		s.MaxRows = p.number()
		p.expectAny("ROWS", "ROW")
		p.expect("PER")
		s.Period = p.expr()
	} else if s.Check == nil {
		p.unexpected("CHECK or AT MOST")
	}
	return s
}

// DeclaredName returns the name that a CREATE statement declares, even if the
// rest of it cannot be parsed, or "".
func DeclaredName(s Statement) string {
	var ignored error
	defer Catch(&ignored)
	p := newParser(s)
	p.expect("CREATE")
	head, _ := p.createHead(0)
	return head.Name.Text
}
