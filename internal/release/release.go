// Package release names this build.
package release

import (
	"cmp"
	"runtime/debug"
)

// Stamped is the version that the program was linked with, if any.
var Stamped string

// Version returns Stamped, or else what the Go toolchain recorded of this module.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && Stamped == "" {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/crocoedge/crocoedge" {
				return module.Version
			}
		}
	}
	return cmp.Or(Stamped, "unknown")
}
