// Package newer tells stored data that a later release wrote from data that is
// damaged. The first is refused and left alone; the second is set aside.
package newer

import (
	"errors"
	"fmt"
)

type formatError struct {
	kind         string
	found, known int64
}

func (e *formatError) Error() string {
	return fmt.Sprintf("it has %s format %d, and this release reads up to format %d: upgrade crocoedge", e.kind, e.found, e.known)
}

// Check gives an error that names both formats if found is newer than known, and otherwise nil.
func Check[N int | int64 | uint8](kind string, found, known N) error {
	if found <= known {
		return nil
	}
	return &formatError{kind, int64(found), int64(known)}
}

// Is reports whether err came from Check.
func Is(err error) bool {
	_, is := errors.AsType[*formatError](err)
	return is
}
