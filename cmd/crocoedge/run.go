package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/collector"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long:  "Run the agent. It logs \"ready\" once it is subscribed, and stops cleanly on SIGTERM or Ctrl-C.",
		Example: `  crocoedge run --sql schema.sql --data ./data
  crocoedge run --sql schema.sql --data ./data --set mqtt.broker=tcp://localhost:1883`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		collector.Pace()
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		go func() {
			for range hangUps {
				fmt.Fprintln(cmd.ErrOrStderr(), "crocoedge: SIGHUP ignored: restart the agent to apply changes")
			}
		}()
		return agent.Run(cmd.Context(), options())
	})
	return cmd
}
