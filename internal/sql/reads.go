package sql

import "github.com/crocoedge/crocoedge/internal/sql/syntax"

// CheckReadOnly returns an *Error unless a statement is a SELECT, an EXPLAIN or a SHOW.
func CheckReadOnly(s Statement) error {
	if show, err := syntax.ParseShow(s); show != nil || err != nil {
		return err
	}
	stmt, err := syntax.Parse(s)
	if err != nil {
		return err
	}
	switch stmt.(type) {
	case *syntax.Query, *syntax.Explain:
		return nil
	}
	return Refuse(s, "only SELECT and EXPLAIN run here: use crocoedge query on the gateway")
}
