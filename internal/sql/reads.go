package sql

import "github.com/crocoedge/crocoedge/internal/sql/syntax"

// CheckReadOnly returns an *Error unless a statement is a SELECT or an EXPLAIN.
func CheckReadOnly(s Statement) error {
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
