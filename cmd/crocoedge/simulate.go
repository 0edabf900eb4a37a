package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

type simulateFlags struct {
	year              agent.Simulation
	board, input, svg string
	noSearch          bool
	format            *formatValue
}

func newSimulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Run a year of battery and sun under this configuration, against an eager agent",
		Long: `Run the real policy and planner through a year of sun, on a modelled board, battery and modem, against an eager agent.
The store is a throwaway one, nothing is sent and no hook is run. Every joule is modelled.`,
		Example: `  crocoedge simulate --sql schema.sql --board pi-zero-w --battery 100Wh --panel 20W --svg year.svg
  crocoedge simulate --config crocoedge.toml --sun pvgis.csv --input capture.jsonl --breakdown`,
		Args: cobra.NoArgs,
	}
	options := settingFlags(cmd)
	f, flags := simulateFlags{format: formatFlag(cmd, "table")}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.board, "board", "", "the board profile's `NAME` or file; the same as --set board=NAME")
	flags.StringVar(&f.year.SunFile, "sun", "", "a CSV `FILE` of a year's hourly sunlight in W/m² (default a made-up year)")
	flags.StringVar(&f.year.SunColumn, "sun-column", "", "the `HEADER` of its sunlight, if it is not a usual one")
	flags.StringToStringVar(&f.year.SunOptions, "sun-option", nil, "how to read it, as `NAME=VALUE`, with the options of a table's file; repeatable")
	flags.StringVar(&f.input, "input", "", "a capture `FILE` to repeat, or - for standard input (default made-up readings)")
	flags.StringVar(&f.svg, "svg", "", "draw the year in `FILE`")
	flags.BoolVar(&f.year.Breakdown, "breakdown", false, "show apart what deferment, the modem hook and sleep give, beside an hourly batcher")
	flags.BoolVar(&f.noSearch, "no-search", false, "do not look for the smallest battery, which takes most of the time")
	for _, a := range agent.Assumptions() {
		if a.Unit != "" {
			a.About = "in `" + a.Unit + "`: " + a.About
		}
		flags.String(a.Name, a.Value, a.About)
	}
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error { return f.run(cmd, options()) })
	return cmd
}

func (f *simulateFlags) run(cmd *cobra.Command, o agent.Options) error {
	if f.board != "" {
		o.Set = append(o.Set, "board="+f.board)
	}
	f.year.Assume, f.year.Search = map[string]string{}, !f.noSearch
	for _, a := range agent.Assumptions() {
		f.year.Assume[a.Name] = cmd.Flag(a.Name).Value.String()
	}
	if f.input == "-" {
		f.year.Input, f.year.Name = cmd.InOrStdin(), "stdin"
	} else if f.input != "" {
		file, err := os.Open(f.input)
		if err != nil {
			return err
		}
		defer file.Close()
		f.year.Input, f.year.Name = file, f.input
	}
	for _, path := range append([]string{f.input, f.year.SunFile, o.ConfigFile}, o.SQLFiles...) {
		a, errA := os.Stat(path)
		if b, errB := os.Stat(f.svg); errA == nil && errB == nil && os.SameFile(a, b) {
			return &exitError{status: exitInvalid, err: fmt.Errorf("%s is an input, and would be overwritten", f.svg)}
		}
	}
	progress := newProgress(cmd.ErrOrStderr(), nil)
	o.Log, f.year.Progress = progress, progress.showYear
	outcome, err := agent.Simulate(cmd.Context(), o, f.year)
	_, _ = progress.Write(nil) // This wipes the progress line.
	if err != nil {
		return err
	}
	return f.report(cmd, outcome, progress)
}

func (f *simulateFlags) report(cmd *cobra.Command, outcome *agent.Simulated, log *progress) error {
	if f.svg == "-" {
		return outcome.WriteSVG(cmd.OutOrStdout())
	}
	if f.format.Format == "csv" {
		for _, note := range outcome.Notes {
			fmt.Fprintln(log, "note:", note)
		}
	}
	if err := outcome.Print(cmd.OutOrStdout(), f.format.Format); err != nil || f.svg == "" {
		return err
	}
	var picture bytes.Buffer
	return errors.Join(outcome.WriteSVG(&picture), os.WriteFile(f.svg, picture.Bytes(), 0o644))
}

func (p *progress) showYear(task string, done float64) {
	every, end := 2*time.Second, "\n"
	if p.terminal {
		every, end = 100*time.Millisecond, ""
	}
	if time.Since(p.shown) >= every {
		fmt.Fprintf(p, "simulating: %s, day %.0f%s", task, 1+365*done, end)
		p.shown, p.drawn = time.Now(), p.terminal
	}
}
