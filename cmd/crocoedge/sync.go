package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newSyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sync",
		Short:   "Refresh and upload everything now, whatever the power tier",
		Long:    "Refresh and upload everything now, whatever the power tier. A running agent uses its own upstream.url.",
		Example: "  crocoedge sync --data ./data --set upstream.url=/mnt/lake",
		Args:    cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, options(), func(client *agent.Client) error {
			if err := client.Sync(cmd.Context()); err != nil {
				return err
			}
			if status, err := client.Status(cmd.Context()); err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s is up to date.\n", status.Upstream.URL)
			}
			return nil
		})
	})
	return cmd
}
