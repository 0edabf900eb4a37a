//go:build !linux

package httpclient

import "syscall"

func limitUnsent(_, _ string, _ syscall.RawConn) error { return nil }
