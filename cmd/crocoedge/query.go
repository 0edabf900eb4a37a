package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/collector"
	"github.com/crocoedge/crocoedge/internal/report"
)

const maxScriptBytes = 256 << 20

// exitClosedPipe is what a shell reports for a process that SIGPIPE has ended.
const exitClosedPipe = 128 + int(syscall.SIGPIPE)

// querier runs statements as the flags of query say.
type querier struct {
	cmd       *cobra.Command
	options   agent.Options
	format    *formatValue
	freshness agent.Freshness
	keepGoing bool
	// scratch is the throwaway database, if there is one.
	scratch *agent.Client
	// last is the result that was printed last.
	last *agent.Result
}

func newQueryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run SQL on the agent's streams, tables and views",
		Long: `Run statements: those given, those on standard input or, on a terminal, those typed into a shell. It asks the
running agent, or opens the store if none runs. Views are refreshed first unless the power tier is low or critical.`,
		Example: `  crocoedge query --data ./data
  crocoedge query --data ./data "SELECT * FROM hourly ORDER BY hour DESC LIMIT 10"
  crocoedge query --data ./data --stale --watch "SELECT * FROM hourly"
  crocoedge query --data ./data --output hourly.parquet "SELECT * FROM hourly"
  crocoedge query --data ./data "INTERMITTENT CHANGES SELECT room, max(temp) FROM readings GROUP BY room INTERVAL '5 seconds'"
  crocoedge query --scratch --format json < experiment.sql`,
		Args: cobra.MaximumNArgs(1),
	}
	options, flags := settingFlags(cmd), cmd.Flags()
	q := &querier{cmd: cmd, format: formatFlag(cmd, "table")}
	fresh := flags.Bool("fresh", false, "refresh views first, whatever the tier: the exact answer")
	stale := flags.Bool("stale", false, "refresh nothing: the stored answer, with bounds")
	flags.BoolVar(&q.keepGoing, "keep-going", false, "go on after a statement fails")
	scratch := flags.Bool("scratch", false, "use a throwaway database that also accepts CREATE and DROP")
	watch := flags.Bool("watch", false, "repeat a SELECT until Ctrl-C: redrawn on a terminal, appended elsewhere")
	every := flags.Duration("every", 2*time.Second, "with --watch, wait this `DURATION` between answers")
	output := flags.StringP("output", "o", "", "write the result to a .csv, .parquet or .json `FILE`")
	cmd.MarkFlagsMutuallyExclusive("fresh", "stale")
	cmd.MarkFlagsMutuallyExclusive("output", "watch")
	cmd.MarkFlagsMutuallyExclusive("output", "every")
	cmd.MarkFlagsMutuallyExclusive("output", "format")
	cmd.RunE = action(func(cmd *cobra.Command, args []string) (err error) {
		collector.Tighten()
		if q.options = options(); *fresh {
			q.freshness = agent.Fresh
		} else if *stale {
			q.freshness = agent.Stale
		}
		*watch = *watch || flags.Changed("every")
		tty, typed := cmd.InOrStdin().(*os.File)
		typed = typed && len(args) == 0 && !*watch && !flags.Changed("output") && term.IsTerminal(int(tty.Fd()))
		var name, script string
		if !typed {
			if name, script, err = readScript(cmd, args); err != nil {
				return &exitError{status: exitInvalid, err: err}
			}
		}
		// A closed pipe must be an error and not the end, so that the store is closed and a throwaway one removed.
		pipes := make(chan os.Signal, 1)
		signal.Notify(pipes, syscall.SIGPIPE)
		defer signal.Stop(pipes)
		if *scratch {
			if q.scratch, err = agent.OpenScratch(q.options); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, q.scratch.Close()) }()
		}
		switch {
		case typed:
			return q.runShell(tty)
		case *watch:
			return q.watch(cmd.Context(), name, script, *every)
		case flags.Changed("output"):
			return q.runExport(cmd.Context(), name, script, *output)
		}
		err = q.print(cmd.Context(), name, script)
		if errors.Is(err, context.Canceled) {
			return errors.New("interrupted")
		}
		return err
	})
	return cmd
}

func (q *querier) withClient(ctx context.Context, use func(*agent.Client) error) error {
	if q.scratch != nil {
		return use(q.scratch)
	}
	client, err := agent.Connect(ctx, q.options)
	if err != nil {
		return err
	}
	return errors.Join(use(client), client.Close())
}

// print shows each statement's outcome, and returns an error with the exit status of the first that failed.
func (q *querier) print(ctx context.Context, name, script string) error {
	return q.withClient(ctx, func(client *agent.Client) (firstFailure error) {
		for result, err := range client.Query(ctx, name, script, q.freshness) {
			switch {
			case err == nil:
				if err := q.show(ctx, result); err != nil {
					return err
				}
				continue
			case ctx.Err() != nil:
				return ctx.Err()
			}
			printFailure(q.cmd, err, q.format)
			if firstFailure == nil {
				firstFailure = &exitError{status: statusOf(err)}
			}
			if !q.keepGoing {
				break
			}
		}
		return firstFailure
	})
}

// only returns the one result of a script.
func (q *querier) only(ctx context.Context, name, script string) (only *agent.Result, err error) {
	err = q.withClient(ctx, func(client *agent.Client) error {
		for result, err := range client.Query(ctx, name, script, q.freshness) {
			if err != nil {
				return err
			} else if result != nil && only != nil {
				return &exitError{status: exitInvalid, err: errors.New("there is more than one result")}
			}
			only = cmp.Or(result, only)
		}
		return nil
	})
	if err == nil && only == nil {
		err = &exitError{status: exitInvalid, err: errors.New("there is no result: give a SELECT")}
	}
	return only, err
}

func (q *querier) show(ctx context.Context, result *agent.Result) error {
	if result == nil {
		return nil
	}
	q.last = result
	warnOf(q.cmd, result, q.format.String())
	err := result.Print(cancellable{ctx, q.cmd.OutOrStdout()}, q.format.String())
	if errors.Is(err, syscall.EPIPE) {
		return &exitError{status: exitClosedPipe}
	}
	return err
}

// cancellable lets Ctrl-C stop a long result.
type cancellable struct {
	ctx context.Context
	out io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.out.Write(p)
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
	warnOf(cmd, result, format.String())
	return result.Print(cmd.OutOrStdout(), format.String())
}

func warnOf(cmd *cobra.Command, result *agent.Result, format string) {
	for _, warning := range result.Warnings() {
		fmt.Fprintln(cmd.ErrOrStderr(), "crocoedge: warning:", warning)
	}
	if name := map[string]string{"csv": "CSV", "parquet": "Parquet"}[format]; !result.Exact() && name != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "crocoedge: warning: this answer is stale, and %s has no place for its bounds; use --fresh\n", name)
	}
}

func printFailure(cmd *cobra.Command, err error, format *formatValue) {
	if format.Format == "json" {
		_ = report.PrintError(cmd.OutOrStdout(), err) // Standard error has it too.
	}
	complain(cmd, err)
}
