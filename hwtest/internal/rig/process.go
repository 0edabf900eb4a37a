//go:build linux

package rig

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a program that has been started.
type Process struct {
	t              T
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
	// Wall is how long it ran. It is set once it has ended.
	Wall time.Duration
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts a program, without the caller's own crocoedge settings.
func Start(t T, argv ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(argv[0], argv[1:]...), ended: make(chan struct{})}
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CROCOEDGE_") })
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	// A test that times out runs no clean-up.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	began := time.Now()
	Must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ExitStatus tells.
		p.Wall = time.Since(began)
		close(p.ended)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Ended reports whether the program has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// ExitStatus waits for the program to end.
func (p *Process) ExitStatus() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%s does not end:\n%s", p.cmd, p.Log())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Output waits for the program to succeed, and returns its standard output.
func (p *Process) Output() string {
	p.t.Helper()
	if p.ExitStatus() != 0 {
		p.t.Fatalf("%s: %s\n%s", p.cmd, p.cmd.ProcessState, p.Log())
	}
	return p.stdout.String()
}

// Log returns its standard error so far.
func (p *Process) Log() string { return p.stderr.String() }

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.ended
}

// Stop sends SIGTERM, and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Output()
}

// WaitUntil is Wait, but fails at once if the program ends.
func (p *Process) WaitUntil(what string, done func() bool) {
	p.t.Helper()
	Wait(p.t, what, func() bool {
		if p.Ended() {
			p.t.Fatalf("%s ended before %s: %s\n%s", p.cmd, what, p.cmd.ProcessState, p.Log())
		}
		return done()
	})
}

// CPU returns the user and system time of a program that has ended.
func (p *Process) CPU() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// showLogOnFailure is for programs that run in the background.
func (p *Process) showLogOnFailure() {
	p.t.Cleanup(func() {
		if log := p.Log(); p.t.Failed() {
			p.t.Logf("log of %s:\n%s", p.cmd.Path, log[max(0, len(log)-2000):])
		}
	})
}
