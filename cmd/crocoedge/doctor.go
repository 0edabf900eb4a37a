package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [CHECK]...",
		Short: "Check the board, battery, clock, disk and links, and say how to fix each",
		Long: `Check the gateway, with or without a running agent, and say how to fix what is wrong.

The checks are board, battery, clock, disk, store, broker, certificates, upstream, outputs and hooks.
The exit status is 1 if any fails, and 2 if the settings or the SQL are invalid.`,
		Example: "  crocoedge doctor\n  crocoedge doctor broker upstream --format json",
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "table")
	limit := cmd.Flags().Duration("timeout", 15*time.Second, "time limit of each check")
	strict := cmd.Flags().Bool("strict", false, "exit with 1 on a warning too")
	cmd.RunE = action(func(cmd *cobra.Command, checks []string) error {
		if *limit <= 0 {
			return &exitError{status: exitInvalid, err: errors.New("--timeout must be over 0")}
		}
		d, err := agent.Diagnose(cmd.Context(), options(), *limit, checks...)
		if err != nil {
			return err
		}
		if err := d.Print(cmd.OutOrStdout(), format.Format); err != nil || d.Failures == 0 && (!*strict || d.Warnings == 0) {
			return err
		}
		return &exitError{status: exitFailed}
	})
	return cmd
}
