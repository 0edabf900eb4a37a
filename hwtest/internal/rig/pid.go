//go:build linux

package rig

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }
