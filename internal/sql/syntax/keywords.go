package syntax

import (
	"slices"
	"strings"
)

// reserved words name nothing unless they are quoted, or follow AS or a dot.
// DuckDB reserves each of them too.
var reserved = strings.Fields(`ALL AND ANTI ANY AS ASC ASOF BOTH CASE CAST CHECK COLLATE CONSTRAINT CREATE
	CROSS DEFAULT DESC DISTINCT ELSE END EXCEPT FALSE FETCH FOR FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT
	INTO IS ISNULL JOIN LATERAL LEADING LEFT LIKE LIMIT NATURAL NOT NOTNULL NULL OFFSET ON OR ORDER OUTER
	POSITIONAL PRIMARY QUALIFY RETURNING RIGHT SELECT SEMI SIMILAR SOME TABLE THEN TO TRAILING TRUE UNION
	UNIQUE USING WHEN WHERE WINDOW WITH`)

// clauseWords are good names, but start a clause where an alias without AS could stand.
var clauseWords = strings.Fields("REFRESH PUBLISH PER CLEAR INTERVAL TERMINATE SET")

// afterAlias lists what a word that was taken for an alias may have been meant as.
var afterAlias = strings.Fields("FROM WHERE GROUP HAVING ORDER LIMIT OFFSET JOIN UNION REFRESH PUBLISH BETWEEN LIKE AND AS")

var intervalUnits = strings.Fields("MICROSECOND MILLISECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR DECADE CENTURY MILLENNIUM")

// isName reports whether t can name a column or a relation.
func (t token) isName() bool {
	return t.kind == tokenQuoted || t.kind == tokenWord && !slices.Contains(reserved, t.key)
}

// QuoteName returns a name as it must be written in a statement.
func QuoteName(name string) string {
	lex := lexer{text: name}
	if t := lex.next(); t.kind == tokenWord && t.text == name && t.isName() {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
