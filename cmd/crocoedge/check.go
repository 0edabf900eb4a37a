package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Validate the configuration and the SQL",
		Example: "  crocoedge check --config crocoedge.toml --sql schema.sql",
		Args:    cobra.NoArgs,
	}
	options := settingFlags(cmd)
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		declared, err := agent.Check(options())
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "ok: %s, %s, %s, %s\n",
			counted(declared.Streams, "stream"), counted(declared.Tables, "table"), counted(declared.Views, "view"), counted(declared.Alerts, "alert"))
		return err
	})
	return cmd
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
