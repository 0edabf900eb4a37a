package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

// watchByDefault is how long infer watches when neither --for nor --count says.
const watchByDefault = 30 * time.Second

func newInferCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "infer {--topic FILTER | --input FILE}",
		Short: "Propose a CREATE STREAM from live traffic or a capture",
		Long: `Watch a topic on mqtt.broker, or read a capture, and print a CREATE STREAM for each kind of topic seen.
Watching does not disturb a running agent. Ctrl-C ends it early, and prints what there is.`,
		Example: `  crocoedge infer --topic 'tele/#' --set mqtt.broker=tcp://localhost:1883 --for 5m > schema.sql
  crocoedge infer --input capture.jsonl`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	var in agent.Traffic
	cmd.Flags().StringVar(&in.Topic, "topic", "", "the topic `FILTER` to watch, or to pick from the capture")
	cmd.Flags().StringVar(&in.Name, "input", "", "read the capture `FILE`, or - for standard input")
	cmd.Flags().DurationVar(&in.For, "for", 0, "watch for this `DURATION` (30s, unless there is a --count)")
	cmd.Flags().Int64Var(&in.Count, "count", 0, "stop after `N` messages")
	cmd.MarkFlagsOneRequired("topic", "input")
	cmd.MarkFlagsMutuallyExclusive("input", "for")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error { return runInfer(cmd, options(), in) })
	return cmd
}

// survey watches or reads the traffic that the flags name, and shows progress.
func survey(cmd *cobra.Command, o agent.Options, in agent.Traffic) (*agent.Inferred, error) {
	if cmd.Flags().Changed("for") && in.For <= 0 || cmd.Flags().Changed("count") && in.Count <= 0 {
		return nil, &exitError{status: exitInvalid, err: errors.New("--for and --count must be above zero")}
	}
	switch {
	case in.Name == "-":
		in.Input, in.Name = cmd.InOrStdin(), "stdin"
	case cmd.Flags().Changed("input"):
		file, err := os.Open(in.Name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in.Input = file
	case in.For == 0 && in.Count == 0:
		in.For = watchByDefault
	}
	progress := newProgress(cmd.ErrOrStderr(), nil)
	o.Log, in.Progress = progress, progress.showSeen
	out, err := agent.Infer(cmd.Context(), o, in)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "proposed %s from %s\n", counted(out.Streams, "stream"), counted(out.Messages, "message"))
	return out, nil
}

func runInfer(cmd *cobra.Command, o agent.Options, in agent.Traffic) error {
	out, err := survey(cmd, o, in)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), out.SQL); err != nil || out.Streams > 0 {
		return err
	}
	if cmd.Flags().Changed("input") {
		return fmt.Errorf("%s has no message to go by", in.Name)
	}
	return fmt.Errorf("no message to go by came on %q: check the filter, or watch for longer with --for", in.Topic)
}

func (p *progress) showSeen(messages int64, topics int) {
	every, end := 2*time.Second, "\n"
	if p.terminal {
		every, end = 100*time.Millisecond, ""
	}
	if time.Since(p.shown) >= every {
		fmt.Fprintf(p, "seen %s on %s%s", counted(messages, "message"), counted(topics, "topic"), end)
		p.shown, p.drawn = time.Now(), p.terminal
	}
}
