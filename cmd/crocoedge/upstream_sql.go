package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newUpstreamSQLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upstream-sql",
		Short: "Print the SQL with which DuckDB, Spark or Trino reads the synced data",
		Example: `  crocoedge upstream-sql --engine duckdb | duckdb fleet.db
  crocoedge upstream-sql --engine spark --sql schema.sql --url s3://fleet/prod`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	engine := cmd.Flags().String("engine", "duckdb", "`ENGINE`: duckdb, spark or trino")
	url := cmd.Flags().String("url", "", "the directory or `URL` at which the engine finds the files (default upstream.url)")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		script, err := agent.UpstreamSQL(options(), *engine, *url)
		if err == nil {
			_, err = fmt.Fprint(cmd.OutOrStdout(), script)
		}
		return err
	})
	return cmd
}
