package agent

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/simulate"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

// Simulation is a year to simulate. docs/simulate.md describes the model.
type Simulation struct {
	// Assume has values for any of Assumptions, by name.
	Assume map[string]string
	// SunFile is a CSV of hourly sunlight, or "" for a made-up year. SunColumn may name its column, and SunOptions are a table file's.
	SunFile, SunColumn string
	SunOptions         map[string]string
	// Input is a capture to repeat, or nil for made-up readings. Errors call it Name.
	Input io.Reader
	Name  string
	// Breakdown shows apart what deferment, the modem hook and sleep give. Search finds the smallest battery.
	Breakdown, Search bool
	// Progress, if set, is told what is running, and how far through the year it is, from 0 to 1.
	Progress func(task string, done float64)
}

type (
	// Simulated is the outcome of a simulation.
	Simulated = simulate.Report
	// Assumption is a figure that a simulation takes on trust.
	Assumption = simulate.Assumption
)

// Assumptions lists what a simulation assumes, with the defaults.
func Assumptions() []Assumption { return simulate.Defaults() }

// Simulate runs the agent's policy through a year of sun, beside an eager agent.
// It never opens the data directory, reaches the network or runs a hook.
func Simulate(ctx context.Context, o Options, year Simulation) (*Simulated, error) {
	s, err := load(o)
	if err != nil {
		return nil, err
	}
	if err := s.loadSchema(); err != nil {
		return nil, err
	}
	if s.catalog == nil {
		return nil, errNoSchema
	}
	if err := s.checkOutputs(); err != nil {
		return nil, err
	}
	s.logWarnings()
	in := simulate.Input{
		Catalog: s.catalog, Assume: year.Assume, Capture: year.Input, CaptureName: year.Name,
		Breakdown: year.Breakdown, Search: year.Search, Progress: year.Progress,
		Settings: func(over ...string) (*config.Config, error) {
			varied := o
			varied.Set = slices.Concat(o.Set, over)
			s, err := load(varied)
			if err != nil {
				return nil, err
			}
			return s.config, nil
		},
	}
	if in.Sun, err = year.readSun(); err != nil {
		return nil, invalidError{err}
	}
	outcome, err := simulate.Run(ctx, in)
	if _, invalid := errors.AsType[simulate.InputError](err); invalid {
		return nil, invalidError{err}
	}
	return outcome, err
}

func (year Simulation) readSun() (*simulate.Sun, error) {
	if year.SunFile == "" {
		return nil, nil
	}
	for name, value := range year.SunOptions {
		if err := tablefile.CheckOption(name, value); err != nil {
			return nil, err
		}
	}
	return simulate.ReadSun(year.SunFile, year.SunColumn, year.SunOptions)
}
