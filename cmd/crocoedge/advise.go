package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newAdviseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise",
		Short: "Print the materialized views that would pay for themselves, going by past queries",
		Example: `  crocoedge advise --data ./data
  crocoedge advise --data ./data >> schema.sql`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		return withClient(cmd, options(), func(client *agent.Client) error {
			for advice, err := range client.Query(cmd.Context(), "advise", "SHOW ADVICE", agent.Stale) {
				if err != nil {
					return err
				}
				if advice.Len() == 0 {
					fmt.Fprintln(cmd.ErrOrStderr(), "No new view would have paid for itself. Advice comes from GROUP BY and other aggregate queries that a running agent has answered several times, with memory.cache above 0.")
				}
				for a := range advice.Rows() {
					const about = "\n-- %d queries would have taken about %d ms less, for %d ms of maintenance and %d KiB of state.\n%s\n"
					if _, err := fmt.Fprintf(cmd.OutOrStdout(), about, a[1], a[2], a[3], a[4].(int64)>>10+1, a[0]); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
	return cmd
}
