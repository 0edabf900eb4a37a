// Package simulate takes the real core through a year of sun, on a modelled board, battery and modem.
//
// Every decision is the core's. Time, the disk, the network and the hooks are simulated, and every joule is
// modelled from assumptions that a report lists. The same input always gives the same report.
package simulate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/internal/capture"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Input is what to simulate.
type Input struct {
	// Settings loads the user's configuration, with further KEY=VALUE settings over it.
	Settings func(over ...string) (*config.Config, error)
	// Catalog is the simulation's to change.
	Catalog *catalog.Catalog
	// Assume has values for any of Defaults, by name.
	Assume map[string]string
	// Sun is nil for a made-up year, and Capture for made-up readings.
	Sun         *Sun
	Capture     io.Reader
	CaptureName string
	// Breakdown runs the configuration with no hook, with the modem's, and with sleep too, beside an hourly batcher.
	Breakdown bool
	// Search looks for the smallest battery.
	Search bool
	// Progress, if set, is told of each simulated day.
	Progress func(task string, done float64)
}

// InputError is a fault of the assumptions, the schema or the capture.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

type simulation struct {
	Input
	model *model
	// sun starts at began.
	sun    []float64
	began  time.Time
	work   *workload
	report *Report
	task   string
}

var (
	noModemHooks = []string{"hooks.modem_on=[]", "hooks.modem_off=[]"}
	modemHooks   = []string{`hooks.modem_on=["simulated"]`, `hooks.modem_off=["simulated"]`}
)

const (
	noSleepHook = "hooks.sleep=[]"
	sleepHook   = `hooks.sleep=["simulated"]`
)

// variant is the user's configuration with some settings over it.
type variant struct {
	name string
	over []string
}

var breakdown = []variant{
	{"deferment", append(slices.Clone(noModemHooks), noSleepHook)},
	{"+ modem hook", append(slices.Clone(modemHooks), noSleepHook)},
	{"+ sleep", append(slices.Clone(modemHooks), sleepHook)},
}

// Run simulates the year.
func Run(ctx context.Context, in Input) (*Report, error) {
	s := &simulation{Input: in, report: &Report{Notes: []string{}}}
	if err := s.prepare(); err != nil {
		return nil, InputError{err}
	}
	if err := s.findFirings(ctx); err != nil {
		return nil, err
	}
	baselines, variants := []baseline{s.eager()}, []variant{{name: "this configuration"}}
	if in.Breakdown {
		baselines, variants = append(baselines, s.batcher()), breakdown
	}
	for _, b := range baselines {
		o := b.live(s.model, s.sun, s.work)
		if s.report.Agents = append(s.report.Agents, o); in.Search {
			o.SmallestBattery = new(s.smallestFor(b))
		}
	}
	for _, v := range variants {
		if err := s.runVariant(ctx, v); err != nil {
			return nil, err
		}
	}
	return s.report, nil
}

func (s *simulation) note(text string) { s.report.Notes = append(s.report.Notes, text) }

func (s *simulation) showProgress(now time.Duration) {
	if s.Progress != nil {
		s.Progress(s.task, float64(now)/float64(year))
	}
}

// prepare settles every assumption, and makes the sun and the workload.
func (s *simulation) prepare() error {
	settings, err := s.Settings()
	if err != nil {
		return err
	}
	if s.model, err = newModel(settings.Board, s.Assume); err != nil {
		return err
	}
	m := s.model
	if s.Sun == nil {
		s.Sun = syntheticSun(uint64(m.seed))
	}
	if m.startMonth < 0 {
		m.startMonth = float64(s.Sun.sunniestMonth())
	}
	firstDay := firstDayOf(int(m.startMonth))
	s.sun, s.began = s.Sun.from(firstDay), newYear.AddDate(0, 0, firstDay)
	if m.thin < 0 {
		m.thin = thinningFor(s.Catalog)
	}
	if s.Capture != nil {
		s.work, err = repeated(capture.NewReader(s.Capture, s.CaptureName, int(settings.MQTT.MaxMessageSize)), s.CaptureName, m, s.Catalog, s.note)
	} else {
		s.work, err = synthesise(m, s.Catalog, s.began, s.note)
	}
	if err != nil {
		return err
	}
	for _, v := range s.Catalog.Views {
		scalePending(v.Refresh, s.work.scale)
	}
	eager := s.eager()
	if m.batteryWh < 0 {
		m.batteryWh = rounded(m.batteryDays * 24 * eager.watts.total())
	}
	if m.panelWatts < 0 {
		if m.panelWatts, err = s.fitPanel(eager); err != nil {
			return err
		}
	}
	s.describe(settings, firstDay)
	return nil
}

func (s *simulation) describe(settings *config.Config, firstDay int) {
	r := s.report
	r.Board, r.BatteryWh, r.PanelWatts = cmp.Or(settings.Board.Title, settings.Board.Name), s.model.batteryWh, s.model.panelWatts
	r.Sun, r.SunKWh, r.Workload, r.Scale = s.Sun.Name, sum(s.sun)/1000, s.work.about, s.work.scale
	r.Assumptions, r.Notes, r.sun, r.firstDay = s.model.assumptions(), append(r.Notes, s.Sun.Notes...), s.Sun.Watts, firstDay
	if settings.Upstream.URL == "" {
		s.note("upstream.url is not set; an upstream is assumed, with upstream.interval " + spell(settings.Upstream.Interval))
	}
	if settings.IsSet("mqtt.broker") {
		s.note("mqtt.broker is taken to be on the site: only uploads and other outputs use the modem")
	}
	if s.Breakdown || settings.Hooks.Command(config.HookSleep) != nil {
		s.note(map[bool]string{
			true:  "devices or a broker are taken to hold their readings while the gateway sleeps; if they do not, use --held-asleep no",
			false: "readings that come while the gateway sleeps are lost",
		}[s.model.heldAsleep])
	}
}

// settingsFor leaves nothing in the configuration that the core could reach.
func (s *simulation) settingsFor(over ...string) (*config.Config, error) {
	settings, err := s.Settings(over...)
	if err != nil {
		return nil, InputError{err}
	}
	settings.Upstream.URL, settings.Power.Source = "simulated://upstream", "none"
	return settings, nil
}

// findFirings learns which alerts there are to deliver, from a core that is never dark or asleep and does nothing else.
func (s *simulation) findFirings(ctx context.Context) error {
	settings, err := s.settingsFor(append([]string{noSleepHook}, noModemHooks...)...)
	if err != nil {
		return err
	}
	settings.Upstream.URL, settings.Energy.Rules, settings.Energy.Neutral = "", powerpolicy.Rules{}, false
	ideal, m := *s, *s.model
	m.batteryWh, m.leak, m.failures, m.gaugeEvery = 1e12, 0, 0, year
	ideal.model, ideal.task = &m, "finding the alerts"
	part := wholeYear
	if len(s.Catalog.Alerts) == 0 {
		part.until = 7 * day // This is enough to see whether the messages give rows.
	}
	g, err := ideal.drive(ctx, *settings, &m, part, false)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(g.heard)) {
		s.work.firings = append(s.work.firings, g.heard[key]...)
	}
	for _, name := range slices.Sorted(maps.Keys(g.status.Streams)) {
		if n := g.status.Streams[name]; n.Rejected+n.Repeats > 0 {
			s.note(fmt.Sprintf("%d%% of the messages for %s were rejected or dropped as repeats, so its views and uploads have less to do than they should",
				min(100, 100*(n.Rejected+n.Repeats)/max(1, n.Messages)), name))
		}
	}
	return nil
}

func (s *simulation) runVariant(ctx context.Context, v variant) error {
	settings, err := s.settingsFor(v.over...)
	if err != nil {
		return err
	}
	s.task = v.name
	g, err := s.drive(ctx, *settings, s.model, wholeYear, false)
	if err != nil {
		return err
	}
	o := g.outcome(v.name)
	if s.report.Agents = append(s.report.Agents, o); !s.Search {
		return nil
	}
	wh, err := s.smallestBattery(ctx, settings, o)
	if o.SmallestBattery = &wh; o.Joules.Harvested < o.UsedJoules/(1-min(o.DarkHours/hoursInYear, 0.999)) {
		s.note(v.name + " needs more in a year than the panel gives, so even the smallest battery that gets through one year would not get through a second")
	}
	return err
}
