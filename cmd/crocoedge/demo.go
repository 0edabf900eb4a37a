package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/cmd/crocoedge/internal/demo"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Run the agent on simulated sensors and a simulated battery, with the status page",
		Example: "  crocoedge demo --for 1m",
		Args:    cobra.NoArgs,
	}
	options := settingFlags(cmd)
	length := cmd.Flags().Duration("for", 0, "stop after this long (default: at Ctrl-C)")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if *length > 0 {
			var stop context.CancelFunc
			ctx, stop = context.WithTimeout(ctx, *length)
			defer stop()
		}
		return demo.Run(ctx, options(), cmd.OutOrStdout())
	})
	return cmd
}
