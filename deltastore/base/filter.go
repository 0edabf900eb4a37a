package base

import "github.com/crocoedge/crocoedge/internal/row"

// Filter lets a scan pass over files by their event times, and over row groups by their statistics.
type Filter struct {
	// Excludes reports that none of some rows is wanted. The summary has the scan's columns.
	Excludes func(*row.Summary) bool
	// The scan counts the files that it came to and the row groups in those it opened, and which it passed over.
	Files, FilesSkipped, Groups, GroupsSkipped int

	summary row.Summary
}

func (f *Filter) blank(rows int64, width int) *row.Summary {
	f.summary = row.Summary{Rows: rows, Cols: append(f.summary.Cols[:0], make([]row.ColumnSummary, width)...)}
	return &f.summary
}

func (s *scan) skipsFile(e *entry) bool {
	f := s.Filter
	if f == nil {
		return false
	}
	f.Files++
	summary := f.blank(max(e.Rows, 1), len(s.schema))
	if at := s.tables.timeColumn(s.stream, e.From, s.schema); at >= 0 && e.Dated() {
		summary.Cols[at] = row.ColumnSummary{Known: true, Min: row.TimestampValue(e.Oldest), Max: row.TimestampValue(e.Newest)}
	}
	if !f.Excludes(summary) {
		return false
	}
	f.FilesSkipped++
	return true
}

// skipsGroup knows nothing of a column whose type has changed, since a conversion may reorder its values or make them NULL.
func (s *scan) skipsGroup(file *openedFile, group int) bool {
	f := s.Filter
	if f == nil {
		return false
	}
	f.Groups++
	summary := f.blank(int64(file.Rows(group)), len(s.schema))
	for i, c := range s.schema {
		if at := file.stored.Index(c.Name); at < 0 {
			summary.Cols[i] = row.ColumnSummary{Known: true, Nulls: summary.Rows}
		} else if file.stored[at].Type == c.Type {
			summary.Cols[i] = file.Summary(group, at, c.Type)
		}
	}
	if !f.Excludes(summary) {
		return false
	}
	f.GroupsSkipped++
	return true
}
