//go:build linux

package rig

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// WatchPeak waits for the program to succeed, and returns its VmHWM as of its last millisecond.
// The figure that Linux gives after the end would include this process's own peak.
func (p *Process) WatchPeak() (bytes int64) {
	p.t.Helper()
	for !p.Ended() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())) // It may just have ended.
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes int64
		if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
			bytes = kibibytes << 10
		}
		time.Sleep(time.Millisecond)
	}
	if p.Output(); bytes == 0 {
		p.t.Fatalf("%s ended before its memory could be read", p.cmd)
	}
	return bytes
}
