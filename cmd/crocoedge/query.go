package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/report"
)

const maxScriptBytes = 256 << 20

func newQueryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run SQL on the agent's streams, tables and views",
		Long: `Run statements, from standard input if none is given. It asks the running agent,
or opens the store if none runs. Views are refreshed first unless the power tier is low or critical.`,
		Example: `  crocoedge query --data ./data "SELECT * FROM hourly ORDER BY hour DESC LIMIT 10"
  crocoedge query --data ./data --stale --format json < report.sql
  crocoedge query --data ./data "INTERMITTENT CHANGES SELECT room, max(temp) FROM readings GROUP BY room INTERVAL '5 seconds'"
  crocoedge query --scratch < experiment.sql`,
		Args: cobra.MaximumNArgs(1),
	}
	options, format := settingFlags(cmd), formatFlag(cmd, "table")
	fresh := cmd.Flags().Bool("fresh", false, "refresh views first, whatever the tier: the exact answer")
	stale := cmd.Flags().Bool("stale", false, "refresh nothing: the stored answer, with bounds")
	keepGoing := cmd.Flags().Bool("keep-going", false, "go on after a statement fails")
	scratch := cmd.Flags().Bool("scratch", false, "use a throwaway database that also accepts CREATE and DROP")
	cmd.MarkFlagsMutuallyExclusive("fresh", "stale")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		freshness := agent.ByTier
		if *fresh {
			freshness = agent.Fresh
		} else if *stale {
			freshness = agent.Stale
		}
		name, script, err := readScript(cmd, args)
		if err != nil {
			return &exitError{status: exitInvalid, err: err}
		}
		run := func(client *agent.Client) error {
			return printOutcomes(cmd, client.Query(cmd.Context(), name, script, freshness), format, *keepGoing)
		}
		if !*scratch {
			return withClient(cmd, options(), run)
		}
		client, err := agent.OpenScratch(options())
		if err != nil {
			return err
		}
		return errors.Join(run(client), client.Close())
	})
	return cmd
}

// printOutcomes returns an error with the exit status of the first statement that failed.
func printOutcomes(cmd *cobra.Command, outcomes iter.Seq2[*agent.Result, error], format *formatValue, keepGoing bool) error {
	var firstFailure error
	for result, err := range outcomes {
		if err == nil {
			err = printResult(cmd, result, format)
		}
		if err == nil {
			continue
		}
		printFailure(cmd, err, format)
		if firstFailure == nil {
			firstFailure = &exitError{status: statusOf(err)}
		}
		if !keepGoing {
			break
		}
	}
	return firstFailure
}

func readScript(cmd *cobra.Command, args []string) (name, script string, err error) {
	if len(args) == 1 && args[0] != "-" {
		if strings.TrimSpace(args[0]) == "" {
			return "", "", errors.New("the query is empty")
		}
		return "query", args[0], nil
	}
	if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Type SQL, then Ctrl-D.")
	}
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxScriptBytes+1))
	if len(text) > maxScriptBytes {
		return "", "", fmt.Errorf("standard input has more than %d MiB of SQL", maxScriptBytes>>20)
	}
	return "stdin", string(text), err
}

// printResult prints nothing for a statement that has no result.
func printResult(cmd *cobra.Command, result *agent.Result, format *formatValue) error {
	if result == nil {
		return nil
	}
	for _, warning := range result.Warnings() {
		fmt.Fprintln(cmd.ErrOrStderr(), "crocoedge: warning:", warning)
	}
	if !result.Exact() && format.Format == "csv" {
		fmt.Fprintln(cmd.ErrOrStderr(), "crocoedge: warning: this answer is stale, and CSV has no place for its bounds; use --fresh")
	}
	return result.Print(cmd.OutOrStdout(), format.String())
}

func printFailure(cmd *cobra.Command, err error, format *formatValue) {
	if format.Format == "json" {
		_ = report.PrintError(cmd.OutOrStdout(), err) // Standard error has it too.
	}
	complain(cmd, err)
}
