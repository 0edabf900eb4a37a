//go:build !linux

package clock

import "time"

func sinceBoot() time.Duration { return sinceStart() }

func synchronised() bool { return false }

func watchSteps(func()) (stop func(), err error) { return func() {}, nil }
