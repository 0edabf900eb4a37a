package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DEST",
		Short: "Copy the store to a new directory, even while the agent runs",
		Long: `Copy the store, as of one commit, to a new directory, even while the agent runs.
To restore it, stop the agent and put a copy of DEST in place of the data directory.`,
		Example: "  crocoedge backup --data ./data /mnt/usb/gateway-2026-03-01",
		Args:    cobra.ExactArgs(1),
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		bytes, err := agent.Backup(cmd.Context(), options(), args[0])
		if err == nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s holds the backup, %d bytes.\n", args[0], bytes)
		}
		return err
	})
	return cmd
}
