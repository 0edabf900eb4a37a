package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

type replayFlags struct {
	input, published, query, status string
	format                          *formatValue
}

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay --input FILE",
		Short: "Run a capture through the real pipeline, as fast as it can",
		Long: `Run a capture through the real pipeline on the capture's clock, as fast as it can, then sync.
Without --data the store is temporary. This machine's battery is ignored unless power.source is set.`,
		Example: `  mosquitto_sub -t 'sensors/#' -F %j > capture.jsonl
  crocoedge replay --sql schema.sql --input capture.jsonl --published alerts.jsonl --query "SELECT * FROM hourly"`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	f := replayFlags{format: formatFlag(cmd, "table")}
	cmd.Flags().StringVar(&f.input, "input", "", "the capture `FILE`, or - for standard input")
	cmd.Flags().StringVar(&f.published, "published", "", "write what would have been published to `FILE`, as a capture")
	cmd.Flags().StringVar(&f.query, "query", "", "print the result of this `SQL` at the end, or those of an INTERMITTENT on the way")
	cmd.Flags().StringVar(&f.status, "status", "", "write the final status to `FILE`, as JSON")
	_ = cmd.MarkFlagRequired("input") // It fails only for a flag that does not exist.
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error { return f.run(cmd, options()) })
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, o agent.Options) (err error) {
	in, name := cmd.InOrStdin(), "stdin"
	if f.input != "-" {
		file, err := os.Open(f.input)
		if err != nil {
			return err
		}
		defer file.Close()
		if sameFile(file, f.published) || sameFile(file, f.status) {
			return &exitError{status: exitInvalid, err: fmt.Errorf("%s is the input, and would be overwritten", f.input)}
		}
		in, name = file, f.input
	}
	progress := newProgress(cmd.ErrOrStderr(), in)
	o.Log = progress
	capture := agent.Capture{Input: progress, Name: name, Query: f.query, Progress: progress.show}
	capture.Each = func(result *agent.Result) error { return printResult(cmd, result, f.format) }
	if f.published != "" {
		out, failure := create(cmd, f.published)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, out.Close()) }()
		capture.Published = out
	}
	outcome, err := agent.Replay(cmd.Context(), o, capture)
	if outcome == nil || (agent.IsInvalid(err) && outcome.Messages == 0) {
		return err
	}
	progress.finish(outcome)
	return errors.Join(err, f.report(cmd, outcome))
}

func (f *replayFlags) report(cmd *cobra.Command, outcome *agent.Replayed) error {
	if f.status == "" {
		return nil
	}
	var status bytes.Buffer
	if err := outcome.Status.Print(&status, "json", time.Now()); err != nil {
		return err
	}
	out, err := create(cmd, f.status)
	if err != nil {
		return err
	}
	_, err = status.WriteTo(out)
	return errors.Join(err, out.Close())
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// create opens an output file, or standard output for "-".
func create(cmd *cobra.Command, path string) (io.WriteCloser, error) {
	if path == "-" {
		return unclosed{cmd.OutOrStdout()}, nil
	}
	return os.Create(path)
}

func sameFile(file *os.File, path string) bool {
	a, errA := file.Stat()
	b, errB := os.Stat(path)
	return errA == nil && errB == nil && a.Mode().IsRegular() && os.SameFile(a, b)
}
