package row

// Summary is what is known of some rows without decoding them.
type Summary struct {
	Rows int64
	// Cols has an entry for each column of the relation.
	Cols []ColumnSummary
}

// ColumnSummary describes one column of a Summary.
type ColumnSummary struct {
	// Known is false when nothing can be said of the column; the other fields are then unset.
	Known bool
	Nulls int64
	// Min and Max enclose every value that is not NULL, and are NULL if there is none.
	Min, Max Value
	// Attained means that some row holds Min and some row holds Max.
	Attained bool
	// Sum is within SumError of the exact sum of a numeric column, if HasSum is set.
	HasSum        bool
	Sum, SumError float64
}
