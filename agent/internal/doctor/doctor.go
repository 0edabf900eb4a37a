// Package doctor looks at a gateway's machine, settings and links, and says how to fix what it finds.
// It changes no stored data, publishes nothing and runs no hook.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/suggest"
	"github.com/crocoedge/crocoedge/mqtt"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// grace is how long past its time limit a check gets to say what it was waiting for.
const grace = time.Second

// Gateway is what is examined.
type Gateway struct {
	Config  *config.Config
	Machine Machine
	// Broker has the filters that the schema needs.
	Broker mqtt.Config
	// Look asks the running agent, or else reads the store.
	Look      func(context.Context) Sight
	ReadPower func() (report.Power, error)
	OpenSink  func() (sink.Sink, error)
}

// Sight is what the agent or its store says.
type Sight struct {
	// Status is nil if there is no store, or after Err.
	Status *report.Status
	Err    error
	// Running means that an agent has the store, whether or not it answered.
	Running bool
	// Filters, if set, replace those of Gateway.Broker.
	Filters []string
}

type check struct {
	name string
	run  func(*exam, context.Context)
}

func checks() []check {
	return []check{
		{"board", (*exam).board}, {"battery", (*exam).battery}, {"clock", (*exam).clock}, {"disk", (*exam).disk},
		{"store", (*exam).store}, {"broker", (*exam).broker}, {"certificates", (*exam).certificates},
		{"upstream", (*exam).upstream}, {"outputs", (*exam).outputs}, {"hooks", (*exam).hooks},
	}
}

// Checks lists the names of the checks.
func Checks() (names []string) {
	for _, c := range checks() {
		names = append(names, c.name)
	}
	return names
}

// Examine runs the named checks, or all, side by side. The store and then the checks each get the time limit.
func Examine(ctx context.Context, g Gateway, limit time.Duration, only ...string) (*report.Diagnosis, error) {
	chosen, err := choose(only)
	if err != nil {
		return nil, err
	}
	sight, late := within(ctx, limit, g.Look)()
	if late != nil {
		sight = Sight{Err: late, Running: true}
	}
	var outcomes []func() ([]report.Finding, error)
	for _, c := range chosen {
		outcomes = append(outcomes, within(ctx, limit, func(ctx context.Context) []report.Finding {
			e := &exam{Gateway: g, Sight: sight, check: c.name}
			c.run(e, ctx)
			return e.findings
		}))
	}
	d := &report.Diagnosis{}
	for i, await := range outcomes {
		findings, late := await()
		if late != nil {
			findings = []report.Finding{{Check: chosen[i].name, Verdict: report.Failure, Detail: late.Error(), Fix: "see whether its device or mount hangs, or raise --timeout"}}
		}
		for _, f := range findings {
			switch d.Findings = append(d.Findings, f); f.Verdict {
			case report.Warning:
				d.Warnings++
			case report.Failure:
				d.Failures++
			}
		}
	}
	return d, nil
}

func choose(only []string) ([]check, error) {
	var wanted []string
	for _, name := range only {
		if wanted = append(wanted, strings.ToLower(name)); !slices.Contains(Checks(), strings.ToLower(name)) {
			return nil, fmt.Errorf("there is no check %.40q; %s", name, strings.TrimSpace(suggest.Hint(name, Checks())+" Pick from "+strings.Join(Checks(), ", ")))
		}
	}
	return slices.DeleteFunc(checks(), func(c check) bool { return wanted != nil && !slices.Contains(wanted, c.name) }), nil
}

// within starts work, and returns what waits for it. Work that is stuck in the kernel is left behind.
func within[T any](ctx context.Context, limit time.Duration, work func(context.Context) T) (await func() (T, error)) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v", limit))
	done, giveUp := make(chan T, 1), time.Now().Add(limit+grace)
	go func() { done <- work(ctx) }()
	return func() (none T, _ error) {
		defer cancel()
		select {
		case outcome := <-done:
			return outcome, nil
		case <-time.After(max(time.Until(giveUp), time.Millisecond)):
		}
		if len(done) > 0 {
			return <-done, nil
		}
		return none, context.Cause(ctx)
	}
}

// exam is one check in progress.
type exam struct {
	Gateway
	Sight
	check    string
	findings []report.Finding
}

func (e *exam) find(verdict report.Verdict, fix, format string, args ...any) {
	e.findings = append(e.findings, report.Finding{Check: e.check, Verdict: verdict, Detail: fmt.Sprintf(format, args...), Fix: fix})
}

func (e *exam) ok(format string, args ...any)        { e.find(report.Sound, "", format, args...) }
func (e *exam) warn(fix, format string, args ...any) { e.find(report.Warning, fix, format, args...) }
func (e *exam) fail(fix, format string, args ...any) { e.find(report.Failure, fix, format, args...) }

// live returns the status of an agent that is running, or nil.
func (e *exam) live() *report.Status {
	if !e.Running {
		return nil
	}
	return e.Status
}
