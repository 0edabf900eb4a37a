package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and the SQL",
		Long: `Validate the configuration and the SQL. With --data, also say what a reload or a start would keep, rebuild or drop
in that store. If no SQL is named, the agent that runs there checks its own files.`,
		Example: `  crocoedge check --config crocoedge.toml --sql schema.sql
  crocoedge check --sql schema.sql --data ./data`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		declared, err := agent.Check(options())
		if err != nil {
			return err
		}
		var plan *agent.Reloaded
		if options().DataDir != "" {
			plan, err = agent.PlanReload(cmd.Context(), options())
		}
		if declared == (agent.Declared{}) && (plan != nil || err != nil) {
			// The files are those of the running agent.
			if err != nil {
				return err
			}
			return plan.Print(cmd.OutOrStdout(), "table")
		} else if err != nil {
			complain(cmd, fmt.Errorf("warning: the files are valid, but the store cannot be compared with them: %w", err))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "ok: %s, %s, %s, %s\n",
			counted(declared.Streams, "stream"), counted(declared.Tables, "table"), counted(declared.Views, "view"), counted(declared.Alerts, "alert"))
		if err != nil || plan == nil {
			return err
		}
		return plan.Print(cmd.OutOrStdout(), "table")
	})
	return cmd
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
