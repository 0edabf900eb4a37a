package main

import (
	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Verify a store, set damaged parts aside and say what was lost",
		Long: `Verify a store, set damaged parts aside and say what was lost. A running agent does this between its other work.
The exit status is 0 if the store is sound afterwards, and 1 if a dry run finds damage or the repair fails.`,
		Example: "  crocoedge repair --data ./data --dry-run",
		Args:    cobra.NoArgs,
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "table")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what is damaged, and change nothing")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		outcome, err := agent.Repair(cmd.Context(), options(), *dryRun)
		if err == nil {
			err = outcome.Print(cmd.OutOrStdout(), format.Format)
		}
		if err == nil && *dryRun && !outcome.Sound() {
			return &exitError{status: exitFailed}
		}
		return err
	})
	return cmd
}
