package main

import (
	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newReloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Have the running agent read its configuration and SQL again",
		Long: `Have the running agent read the files that it was started with again, as SIGHUP does, and print what became of each
declaration. No message is lost, and what is unchanged keeps its state. If a file is invalid, the agent goes on as it was.`,
		Example: `  crocoedge check --sql schema.sql --data ./data
  crocoedge reload --data ./data`,
		Args: cobra.NoArgs,
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "table")
	drop := cmd.Flags().Bool("drop", false, "allow discarding what cannot be rebuilt, and delete the rows of streams and tables that the SQL no longer has")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, options(), func(client *agent.Client) error {
			outcome, err := client.Reload(cmd.Context(), *drop)
			if err != nil {
				return err
			}
			return outcome.Print(cmd.OutOrStdout(), format.Format)
		})
	})
	return cmd
}
