package main

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/boards/systemd"
)

// openSupervised opens an agent that reports to systemd and its journal, if they started it. Call end once it has stopped.
func openSupervised(cmd *cobra.Command, o agent.Options) (running *agent.Agent, end func(), err error) {
	o.Log = systemd.Journal(o.Log)
	cmd.Root().SetErr(o.Log)
	manager := systemd.FindManager()
	if manager == nil {
		running, err = agent.Open(o)
		return running, func() {}, err
	}
	o.Log = manager.Watching(o.Log)
	if running, err = agent.Open(o); err != nil {
		_ = manager.Failed(err) // The log gets it too.
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	var supervising sync.WaitGroup
	supervising.Go(func() {
		manager.Supervise(ctx, func(ctx context.Context) (string, error) {
			status, err := running.Status(ctx)
			if err != nil {
				return "", err
			}
			return statusLine(status), nil
		}, func(err error) { complain(cmd, fmt.Errorf("notify systemd: %w", err)) })
	})
	return running, func() { stop(); supervising.Wait() }, nil
}

// statusLine holds no counter, since nothing would keep that up to date.
func statusLine(s *agent.Status) string {
	parts := []string{"not subscribed", "tier " + s.Power.Tier}
	if s.Broker.Subscribed {
		parts[0] = "subscribed"
	}
	problem := func(what, cause string) {
		if cause, _, _ = strings.Cut(cause, "\n"); cause != "" {
			parts = append(parts, what+": "+cause)
		}
	}
	problem("broker", s.Broker.LastError)
	if s.Reload != nil {
		problem("reload refused", s.Reload.LastError)
	}
	if s.Store.State != "ok" {
		problem("store", s.Store.State)
	}
	problem("power", s.Power.LastError)
	problem("upstream", s.Upstream.LastError)
	return strings.Join(parts, "; ")
}
