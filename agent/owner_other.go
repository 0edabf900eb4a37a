//go:build !linux

package agent

import "github.com/crocoedge/crocoedge/agent/internal/core"

// Only on Linux is there a service whose store root might visit.
func (*setup) becomeOwner(core.Role, bool) error { return nil }
