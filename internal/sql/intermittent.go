package sql

import (
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// IsIntermittent reports whether a statement is a standing query with no fault in its syntax.
func IsIntermittent(s Statement) bool {
	if !strings.Contains(strings.ToUpper(s.Text), "INTERMITTENT") {
		return false
	}
	stmt, err := syntax.Parse(s)
	_, is := stmt.(*syntax.Intermittent)
	return is && err == nil
}

// ChangesOf returns the standing query for all of a relation.
func ChangesOf(relation string) Statement {
	return Statement{File: "subscription", Text: "INTERMITTENT CHANGES SELECT * FROM " + syntax.QuoteName(relation), Line: 1, Column: 1}
}
