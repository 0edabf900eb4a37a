// Package command reads a battery from what a program prints.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Program is a command and its arguments. No shell sees them, and no error repeats them, as they may be secret.
type Program []string

func (p Program) Read(ctx context.Context) (r powerpolicy.Reading, err error) {
	var printed, complaint head
	cmd := exec.CommandContext(ctx, p[0], p[1:]...)
	cmd.Stdout, cmd.Stderr = &printed, &complaint
	// In a group of its own, a script's children end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) {
		// It has answered, but left a child that holds its output. One more would stay at each poll.
		err, _ = nil, cmd.Cancel()
	}
	if err != nil && len(complaint) > 0 {
		return r, fmt.Errorf("battery command %s: %w: %.200q", p[0], err, bytes.TrimSpace(complaint))
	} else if err != nil {
		return r, fmt.Errorf("battery command %s: %w", p[0], err)
	}
	if r, err = text.Parse(printed); err != nil {
		return r, fmt.Errorf("the output of battery command %s: %w", p[0], err)
	}
	return r, nil
}

// head keeps one byte more than a reading may have.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), text.MaxBytes+1-len(*h))]...)
	return len(p), nil
}
