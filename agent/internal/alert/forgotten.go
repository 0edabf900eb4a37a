package alert

import (
	"iter"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Forgotten yields each firing key that a Set of other alerts would not take over.
func (s *Set) Forgotten(by []*catalog.Alert) iter.Seq2[*Alert, []row.Value] {
	heirs := map[string]*catalog.Alert{}
	for _, def := range by {
		heirs[strings.ToLower(def.Name)] = def
	}
	return func(yield func(*Alert, []row.Value) bool) {
		s.firing(func(a *Alert) bool {
			heir := heirs[strings.ToLower(a.def.Name)]
			return heir == nil || shapeOf(heir) != shapeOf(a.def)
		}, yield)
	}
}
