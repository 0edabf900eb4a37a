package core_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const hookedSchema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 's/+');
CREATE MATERIALIZED VIEW totals AS SELECT room, count(*) AS n, sum(temp) AS total FROM readings GROUP BY ALL REFRESH WHEN INTERVAL '10 minutes';`

const pagedSchema = hookedSchema + `CREATE ALERT hot ON readings PER room WHEN temp > 50 PUBLISH TO 'hot/{room}' VIA pager;`

var (
	modemHooks = []string{"hooks.modem_on=on", "hooks.modem_off=off"}
	pagerLink  = []string{"outputs.pager.url=https://pager.invalid/", "outputs.pager.connect=on_demand"}
)

// switchboard stands in for the user's programs.
type switchboard struct {
	g   *gateway
	ran []string
	// A hook with the name in held stays in running, and one with that in failing fails.
	held, failing string
	running       *core.Hook
	onAt, onFor   time.Duration
}

func wire(g *gateway) *switchboard {
	s := &switchboard{g: g}
	g.OnHook = s.run
	return s
}

func (s *switchboard) run(h *core.Hook) {
	s.ran = append(s.ran, strings.TrimSpace(h.Name+" "+h.Facts["seconds"]+h.Facts["cause"]+h.Facts["previous"]))
	if now := s.g.Now().Mono; h.Name == "modem_on" {
		s.onAt = now
	} else if h.Name == "modem_off" {
		s.onFor += now - s.onAt
	}
	switch h.Name {
	case s.held:
		s.running = h
	case s.failing:
		s.g.Core.HookDone(h, "", errors.New("exit status 1"))
	default:
		s.g.Core.HookDone(h, "", nil)
	}
}

func (s *switchboard) finish() {
	s.g.Core.HookDone(s.running, "", nil)
	s.g.settle()
}

func (s *switchboard) take() string {
	ran := strings.Join(s.ran, ", ")
	s.ran = nil
	return ran
}

func TestUploadAndAlertShareOnePowerOn(t *testing.T) {
	g, link := newLinked(t, pagedSchema, slices.Concat(modemHooks, pagerLink)...)
	s, pager := wire(g), g.Core.Output("pager")
	s.held = "modem_on"
	g.measure("a", 20)
	g.wait(61 * time.Minute)
	g.measure("a", 60)
	want(t, "puts before the modem is on", len(link.tries), 0)
	want(t, "the alert may leave before it is on", pager.MayDeliver(), false)
	s.finish()
	want(t, "uploaded", len(g.upstreamFiles("readings")) > 0, true)
	want(t, "while the alert waits", s.take(), "modem_on")
	pager.SetInUse(true)
	pager.Delivered(pager.Waiting(0, 1)[0].Seq)
	g.settle()
	want(t, "while the link lingers", s.take(), "")
	pager.SetInUse(false)
	g.settle()
	want(t, "afterwards", s.take(), "modem_off")
	want(t, "a stop has nothing to do", g.Core.LastHook(), nil)
}

func TestUploadWaitsForTheModemToAttach(t *testing.T) {
	g, link := newLinked(t, hookedSchema, modemHooks...)
	s := wire(g)
	link.down = true
	g.measure("a", 20)
	g.wait(time.Hour + 30*time.Second)
	want(t, "a stop would switch it off", g.Core.LastHook().Name, "modem_off")
	link.down = false
	g.wait(3 * time.Second)
	want(t, "hooks", s.take(), "modem_on, modem_off")
	want(t, "error", g.status().Upstream.LastError, "")
	want(t, "files", len(g.upstreamFiles("readings")), 1)
}

func TestAnOutageLeavesTheModemMostlyOff(t *testing.T) {
	g, link := newLinked(t, pagedSchema, slices.Concat(modemHooks, pagerLink)...)
	s, pager := wire(g), g.Core.Output("pager")
	link.down = true
	g.measure("a", 60)
	for range 8 * 60 * 3 {
		if pager.MayDeliver() {
			pager.Failed()
		}
		g.wait(20 * time.Second)
	}
	if s.onFor > 80*time.Minute || s.onFor < 20*time.Minute {
		t.Errorf("in 8 hours the modem was on for %v", s.onFor)
	}
	want(t, "the old alert is tried", pager.MayDeliver(), false)
	g.measure("b", 60)
	want(t, "a new one is", pager.MayDeliver(), true)
}

func TestFailingModemHooks(t *testing.T) {
	g := newGateway(t, hookedSchema, modemHooks...)
	s := wire(g)
	s.failing = "modem_on"
	g.measure("a", 20)
	g.wait(61 * time.Minute)
	want(t, "hooks", s.take(), "modem_on, modem_off")
	want(t, "status", g.status().Power.Hooks["modem_on"].LastError, "exit status 1")
	s.failing = "modem_off"
	g.measure("a", 20)
	g.wait(63 * time.Minute)
	want(t, "hooks", s.take(), "modem_on, modem_off, modem_off, modem_off")
}

func TestTierHookAndSettings(t *testing.T) {
	g := newGateway(t, hookedSchema, "hooks.tier=x", "tiers.low.refresh=all", "tiers.saving.refresh=none", "tiers.saving.optional=yes")
	s := wire(g)
	g.charge(50)
	g.measure("a", 20)
	g.wait(time.Hour)
	want(t, "pending while saving", g.status().Views["totals"].PendingRows, 1)
	want(t, "optional while saving", g.Core.Allows(powerpolicy.Optional), true)
	g.charge(49)
	g.charge(20)
	want(t, "pending while low", g.status().Views["totals"].PendingRows, 0)
	want(t, "hooks", s.take(), "tier full, tier saving")
}

func TestSleepLastsUntilTheNextDeadline(t *testing.T) {
	g := newGateway(t, hookedSchema, "hooks.sleep=x", "power.sleep_from=saving")
	s := wire(g)
	s.held = "sleep"
	g.wait(time.Minute)
	want(t, "while full", g.status().Power.SleepWaitingFor, "the tier saving")
	g.measure("a", 20)
	g.charge(50)
	g.wait(time.Second)
	want(t, "until the view is due", s.take(), "sleep 600")
	want(t, "unacknowledged", len(g.unacked), 0)
	g.wait(10 * time.Minute)
	s.finish()
	g.wait(29 * time.Second)
	want(t, "while listening", s.take(), "")
	for range 50 {
		g.measure("a", 20)
		g.wait(100 * time.Millisecond)
	}
	want(t, "while a backlog drains", s.take(), "")
	g.wait(time.Second)
	want(t, "after it", s.take(), "sleep 595")

	// The power is cut, and comes back.
	g.wall += (10 * time.Minute).Microseconds()
	g.crash()
	s = wire(g)
	s.held = "sleep"
	g.wait(31 * time.Second)
	want(t, "after a boot", s.take(), "sleep 900")
	want(t, "rows", show(g.query("SELECT n FROM totals", core.Stale).Rows), "51")
}

func TestSleepNeitherSpinsNorLeavesAnAlert(t *testing.T) {
	for _, failing := range []string{"", "sleep"} {
		g := newGateway(t, pagedSchema, append(pagerLink, "hooks.sleep=x")...)
		s, pager := wire(g), g.Core.Output("pager")
		s.failing = failing
		g.measure("a", 60)
		g.wait(4 * time.Minute)
		want(t, "with an alert undelivered", s.take(), "")
		pager.Delivered(pager.Waiting(0, 1)[0].Seq)
		g.settle()
		g.wait(2 * time.Hour)
		want(t, "tries in two hours", len(s.ran), 7)
	}
}

func TestShutdownHappensOnce(t *testing.T) {
	g := newGateway(t, hookedSchema, slices.Concat(modemHooks, pagerLink, []string{"hooks.shutdown=x"})...)
	s := wire(g)
	g.measure("a", 20)
	g.wait(11 * time.Minute)
	g.charge(4)
	g.charge(4)
	want(t, "after two readings", g.takeAlerts(), "")
	g.charge(4)
	want(t, "last message", g.takeAlerts(), "crocoedge/gw/shutdown shutdown")
	g.wait(59 * time.Second)
	want(t, "while the pager does not answer", s.take(), "modem_on")
	g.wait(2 * time.Second)
	want(t, "after the wait", s.take(), "modem_off, shutdown battery")

	g.crash()
	s = wire(g)
	want(t, "the checkpoint's rows", show(g.query("SELECT n FROM totals", core.Stale).Rows), "1")
	want(t, "kept for the pager", g.Core.Output("pager").Pending(), 1)
	for range 10 {
		g.charge(4)
		g.wait(time.Minute)
	}
	want(t, "at the next boot", strings.Contains(s.take(), "shutdown"), false)
}

// solar runs a board on 24 points a day, with a reading each half hour, and returns the budget's states as they changed.
func solar(b *board, d time.Duration, daily float64) (states []string) {
	for range d / powerpolicy.SlotLength {
		hour := float64(time.Duration(b.wall)*time.Microsecond%aDay)/float64(time.Hour) + 0.25
		b.wait(powerpolicy.SlotLength)
		b.charge(min(100, b.percent-0.5+max(0, math.Sin((hour-6)*math.Pi/12))*daily*math.Sin(math.Pi/48)))
		b.measure("a", int(hour))
		state := "none"
		if budget := b.Core.Status().Power.Budget; budget != nil {
			state = budget.State
		}
		states = append(states, state)
	}
	return slices.Compact(states)
}

func TestViewsCatchUpAfterDarkDays(t *testing.T) {
	b := newBoard(t, hookedSchema, noon, true, "upstream.interval=12h")
	b.percent = 60
	solar(b, 2*aDay, 28)
	b.restart()
	want(t, "a bright day after a restart", strings.Join(solar(b, aDay, 28), " "), "surplus neutral surplus")
	solar(b, 36*time.Hour, 5)
	status := b.status()
	want(t, "tier", status.Power.Tier, "saving")
	want(t, "at midnight", status.Views["totals"].WaitingFor, "power: no refresh until the sun is up, as the energy budget is short")
	want(t, "a query still refreshes", b.query("SELECT n FROM totals", core.ByTier).Rows.Len(), 1)
	solar(b, 60*time.Hour, 40)
	b.wait(11 * time.Minute)
	want(t, "contents", show(b.query("SELECT n, total FROM totals", core.Stale).Rows), b.rows("SELECT count(*), sum(temp) FROM readings"))

	b.reboot(time.Minute, 0, false)
	want(t, "with an untrusted clock", b.status().Power.Budget, nil)
	b.synchronise()
	b.charge(b.percent)
	want(t, "learned once it is set", b.status().Power.Budget != nil, true)
}

func TestHarvestIsLearnedByUptime(t *testing.T) {
	b := newBoard(t, hookedSchema, 5*time.Hour.Microseconds(), false, "upstream.interval=12h")
	b.percent = 50
	solar(b, 2*aDay, 28)
	want(t, "states", strings.Join(solar(b, aDay, 28), " "), "surplus neutral surplus")
}

func TestAnOutputThatIsDownIsTriedAtEachWaking(t *testing.T) {
	g := newGateway(t, pagedSchema, append(pagerLink, "hooks.sleep=x")...)
	s, pager := wire(g), g.Core.Output("pager")
	s.held = "sleep"
	g.measure("a", 60)
	for range 3 {
		want(t, "a try", pager.MayDeliver(), true)
		pager.Failed()
		g.wait(59 * time.Second)
		want(t, "at first", g.status().Power.SleepWaitingFor, "messages to be delivered")
		g.wait(2 * time.Second)
		want(t, "asleep", strings.HasPrefix(s.take(), "sleep"), true)
		g.wait(15 * time.Minute)
		s.finish()
	}
	g.crash()
	want(t, "alerts that wait", g.Core.Output("pager").Pending(), 1)
}
