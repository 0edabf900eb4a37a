package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show power, streams, views, alerts and upstream, and why anything waits",
		Example: "  crocoedge status --data ./data --format json",
		Args:    cobra.NoArgs,
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "table")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, options(), func(client *agent.Client) error {
			status, err := client.Status(cmd.Context())
			if err != nil {
				return err
			}
			return status.Print(cmd.OutOrStdout(), format.Format, time.Now())
		})
	})
	return cmd
}
