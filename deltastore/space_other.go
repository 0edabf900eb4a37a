//go:build !linux

package deltastore

import "os"

func allocate(file *os.File, at, bytes int64) error { return fill(file, at, bytes) }
