package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/internal/collector"
	"github.com/crocoedge/crocoedge/internal/cores"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the agent",
		Long:  "Run the agent. It logs \"ready\" once it is subscribed, reloads on SIGHUP, and stops cleanly on SIGTERM or Ctrl-C.",
		Example: `  crocoedge run --sql schema.sql --data ./data
  crocoedge run --sql schema.sql --data ./data --set mqtt.broker=tcp://localhost:1883`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		collector.Pace()
		cores.Spare()
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		running, end, err := openSupervised(cmd, options())
		if err != nil {
			return err
		}
		defer end()
		go func() {
			for range hangUps {
				_, _ = running.Reload(cmd.Context(), false) // The log and the status have the outcome.
			}
		}()
		return running.Run(cmd.Context())
	})
	return cmd
}
