//go:build linux

// Package rig runs the built binary among real brokers and DuckDB, for tests and benchmarks.
//
// Everything listens on loopback, on a port reserved for it, and is ended by the clean-up of
// its T. A missing program or data set is a failure. Nothing here imports the agent's code.
package rig

import (
	"os"
	"path/filepath"
	"time"
)

// patience bounds every wait. It catches a hang, and says nothing about speed.
const patience = 3 * time.Minute

// T is the part of testing.TB that a benchmark program can also provide.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Must fails on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Wait returns once done does, and fails if it never does.
func Wait(t T, what string, done func() bool) {
	t.Helper()
	pause := 5 * time.Millisecond
	for giveUp := time.Now().Add(patience); !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Checkout returns the path of a file of the checkout, which must exist.
func Checkout(t T, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for !exists(filepath.Join(dir, "go.mod")) && dir != "/" {
		dir = filepath.Dir(dir)
	}
	path := filepath.Join(dir, name)
	if !exists(path) {
		t.Fatalf("%s is missing; `make build dist` writes the binaries", path)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Read returns a file's text.
func Read(t T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// Write puts text in a new temporary file, and returns its path.
func Write(t T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Files lists the files under a directory that may be changing, or missing.
func Files(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
