package catalog

import "github.com/crocoedge/crocoedge/internal/sql/syntax"

// OutputUse is a name in a VIA.
type OutputUse struct {
	Name string
	// Unknown is the error to give if the settings have no such output.
	Unknown *syntax.Error
}
