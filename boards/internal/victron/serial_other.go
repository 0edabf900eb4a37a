//go:build !linux

package victron

import (
	"errors"
	"os"
)

func setUp(*os.File) error { return errors.New("that needs Linux") }
