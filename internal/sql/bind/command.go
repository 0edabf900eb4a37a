package bind

import (
	"reflect"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// Command binds any ad-hoc statement. A nil catalog is an empty one, and c is never changed.
func Command(c *catalog.Catalog, source syntax.Statement, nowMicros int64) (_ catalog.Command, err error) {
	stmt, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	// The copy takes this statement's warnings.
	var own catalog.Catalog
	if c != nil {
		own = *c
		own.Warnings = nil
	}
	b := newBinder(&own, source)
	b.now = timestampConst(nowMicros)
	return b.command(stmt), nil
}

func (b *binder) command(stmt syntax.Stmt) catalog.Command {
	switch stmt := stmt.(type) {
	case *syntax.Query:
		return &catalog.Select{Query: b.query(stmt)}
	case *syntax.Insert:
		return b.insert(stmt)
	case *syntax.Update:
		return b.update(stmt)
	case *syntax.Delete:
		return b.deletion(stmt)
	case *syntax.Explain:
		return b.explain(stmt)
	case *syntax.Intermittent:
		return b.intermittent(stmt)
	case *syntax.Drop:
		return b.drop(stmt)
	case *syntax.CreateStream:
		return b.create(stmt, stmt.Create, "STREAM")
	case *syntax.CreateTable:
		return b.create(stmt, stmt.Create, "TABLE")
	case *syntax.CreateView:
		return b.create(stmt, stmt.Create, "VIEW")
	case *syntax.CreateAlert:
		return b.create(stmt, stmt.Create, "ALERT")
	case *syntax.CreateConstraint:
		return b.create(stmt, stmt.Create, "CONSTRAINT")
	}
	b.refuse(stmt, statementName(stmt))
	return nil
}

func (b *binder) explain(e *syntax.Explain) *catalog.Explain {
	if e.Analyze {
		b.fail(e, "EXPLAIN ANALYZE is not supported")
	}
	name := e.Name
	q, isQuery := e.Stmt.(*syntax.Query)
	if isQuery {
		name = wholeRelation(q)
	} else if e.Stmt != nil {
		b.failHint(e.Stmt, "EXPLAIN takes a SELECT or the name of a view", "EXPLAIN of %s is not supported", statementName(e.Stmt))
	}
	if name.Text == "" {
		once := newBinder(b.catalog, b.source)
		once.now = b.now
		b.now, b.declared, b.own = nil, map[string]*declaration{}, &declaration{scratch: true}
		return &catalog.Explain{Plan: b.viewPlan(&syntax.CreateView{Query: q}), Query: once.query(q)}
	}
	if view, ok := b.entry(name).(*catalog.View); ok {
		return &catalog.Explain{Plan: view.Plan, View: view}
	}
	return &catalog.Explain{Plan: b.relationNode(name)}
}

// wholeRelation returns the name in SELECT * FROM name, and no name for any other query.
func wholeRelation(q *syntax.Query) syntax.Name {
	block, ok := q.Body.(*syntax.Select)
	if !ok {
		return syntax.Name{}
	}
	ref, ok := block.From.(*syntax.TableRef)
	if !ok {
		return syntax.Name{}
	}
	bare := selectSyntax(block.Pos, &syntax.TableRef{Name: ref.Name}, nil, &syntax.Star{Pos: block.Items[0].Expr.At()})
	if bare.Pos = q.Pos; !reflect.DeepEqual(q, bare) {
		return syntax.Name{}
	}
	return ref.Name
}
