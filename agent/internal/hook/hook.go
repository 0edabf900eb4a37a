// Package hook runs a user's program: without a shell, for a limited time, and keeping little of what it prints.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	maxOutput = 2 << 10
	// outputPatience is the wait for the last output, which a child that stays behind would make endless.
	outputPatience = 200 * time.Millisecond
	// variablePrefix is not CROCOEDGE_, as a hook that runs crocoedge would have those taken for settings.
	variablePrefix = "CROCO_"
)

// Run runs a command with each fact as a {placeholder} and a variable, and returns the end of its output.
// At the limit, or when ctx ends, its whole process group is killed. No error repeats an argument.
func Run(ctx context.Context, command []string, facts map[string]string, limit time.Duration) (output string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was ended after %v; see hooks.timeout", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0])
	cmd.Env = os.Environ()
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		pairs = append(pairs, "${"+name+"}", "${"+name+"}", "{"+name+"}", facts[name])
		cmd.Env = append(cmd.Env, variablePrefix+strings.ToUpper(name)+"="+facts[name])
	}
	fill := strings.NewReplacer(pairs...)
	for _, argument := range command[1:] {
		cmd.Args = append(cmd.Args, fill.Replace(argument))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	// The pipe is read for as long as anyone holds it, so that a daemon started by the hook can go on writing.
	from, to, err := os.Pipe()
	if err != nil {
		return "", err
	}
	var printed tail
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&printed, from)
		_ = from.Close()
		close(drained)
	}()
	cmd.Stdout, cmd.Stderr = to, to
	err = errors.Join(cmd.Run(), to.Close())
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	select {
	case <-drained:
	case <-time.After(outputPatience):
	}
	return printed.String(), err
}

// tail keeps the last bytes written.
type tail struct {
	mutex sync.Mutex
	kept  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.kept = append(t.kept, p[max(0, len(p)-maxOutput):]...)
	t.kept = slices.Delete(t.kept, 0, max(0, len(t.kept)-maxOutput))
	return len(p), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return strings.TrimSpace(string(t.kept))
}
