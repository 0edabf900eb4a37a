package durable

import "os"

// Kind is what a step does.
type Kind string

// The kinds of step. Committing is a transaction that ends in a sync of its file.
const (
	Creating   Kind = "create"
	Writing    Kind = "write"
	Committing Kind = "commit"
	Syncing    Kind = "sync"
	Renaming   Kind = "rename"
	Removing   Kind = "remove"
)

// Step is one change to the disk.
type Step struct {
	Kind Kind
	Path string
	Run  func() error
	// RunShort, if set, makes only the start of the change.
	RunShort func() error
}

// Intercept, which only tests set, is given each step to run, or to fail.
var Intercept func(Step) error

// Do runs a step.
func Do(kind Kind, path string, run func() error) error {
	if Intercept == nil {
		return run()
	}
	return Intercept(Step{Kind: kind, Path: path, Run: run})
}

// Write is file.Write as a step.
func Write(file *os.File, p []byte) (int, error) {
	if Intercept == nil {
		return file.Write(p)
	}
	written := 0
	first := func(bytes int) func() error {
		return func() (err error) {
			written, err = file.Write(p[:bytes])
			return err
		}
	}
	err := Intercept(Step{Kind: Writing, Path: file.Name(), Run: first(len(p)), RunShort: first(min(len(p)/2, 20))})
	return written, err
}

// Sync is file.Sync as a step.
func Sync(file *os.File) error { return Do(Syncing, file.Name(), file.Sync) }

// Move is os.Rename as a step. Unlike Rename, it may be undone by a power cut.
func Move(from, to string) error {
	return Do(Renaming, to, func() error { return os.Rename(from, to) })
}

// Remove is os.Remove as a step. It may be undone by a power cut.
func Remove(path string) error {
	return Do(Removing, path, func() error { return os.Remove(path) })
}

// RemoveAll is os.RemoveAll as a step.
func RemoveAll(path string) error {
	return Do(Removing, path, func() error { return os.RemoveAll(path) })
}
