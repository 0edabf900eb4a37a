package sql

import (
	"github.com/crocoedge/crocoedge/internal/sql/bind"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// Builtins returns _alerts and _health, which any statement may read though no catalog lists them. They must not be changed.
func Builtins() []*catalog.Stream { return bind.Builtins() }
