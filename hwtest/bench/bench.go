//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const megabyte = 1e6

// bench is one run of a scenario. It is the rig's T.
type bench struct {
	faults   []string
	failed   bool
	cleanups []func()
}

// measure runs a scenario on a goroutine that Fatalf can end, and returns what it missed or got wrong.
func measure(scenario func(*bench)) []string {
	b, done := &bench{}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for i := len(b.cleanups) - 1; i >= 0; i-- {
				b.cleanups[i]()
			}
		}()
		scenario(b)
	}()
	<-done
	return b.faults
}

func (b *bench) Helper()                         {}
func (b *bench) Failed() bool                    { return b.failed }
func (b *bench) Cleanup(f func())                { b.cleanups = append(b.cleanups, f) }
func (b *bench) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (b *bench) Fatalf(format string, args ...any) {
	b.failed, b.faults = true, append(b.faults, "FAILED: "+fmt.Sprintf(format, args...))
	fmt.Println("  FAILED")
	runtime.Goexit()
}

// TempDir is under /var/tmp unless $TMPDIR is set, since /tmp may be in memory, where a sync is free.
func (b *bench) TempDir() string {
	parent := os.Getenv("TMPDIR")
	if parent == "" {
		parent = "/var/tmp"
	}
	dir, err := os.MkdirTemp(parent, "crocoedge-bench-")
	rig.Must(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// figure prints a measurement that has no target.
func (b *bench) figure(name string, value float64, unit string) {
	fmt.Printf("  %-36s%10s %s\n", name, number(value), unit)
}

func (b *bench) atLeast(name string, value, target float64, unit string) {
	b.judge(name, value, unit, number(target)+" or more", value >= target)
}

func (b *bench) under(name string, value, target float64, unit string) {
	b.judge(name, value, unit, "under "+number(target), value < target)
}

func (b *bench) judge(name string, value float64, unit, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.faults = append(b.faults, fmt.Sprintf("MISSED: %s is %s %s; the target is %s", name, number(value), unit, target))
	}
	b.figure(name, value, fmt.Sprintf("%-12starget %s: %s", unit, target, verdict))
}

func number(value float64) string {
	if value >= 1000 {
		return fmt.Sprintf("%.0f", value)
	} else if value < 2 {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.1f", value)
}
