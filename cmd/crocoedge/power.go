package main

import (
	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newPowerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "power",
		Short:   "Read the power source once",
		Example: "  crocoedge power --set power.source=file:/run/battery",
		Args:    cobra.NoArgs,
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "json")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		power, err := agent.ReadPower(options())
		if err != nil {
			return err
		}
		return power.Print(cmd.OutOrStdout(), format.Format)
	})
	return cmd
}
