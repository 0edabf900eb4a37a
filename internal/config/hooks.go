package config

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// The hooks, by the last part of their keys.
const (
	HookModemOn  = "modem_on"
	HookModemOff = "modem_off"
	HookTier     = "tier"
	HookSleep    = "sleep"
	HookShutdown = "shutdown"
)

var hookNames = [...]string{HookModemOn, HookModemOff, HookTier, HookSleep, HookShutdown}

// hookFacts are the placeholders that a hook has besides commonFacts.
var (
	commonFacts = []string{"hook", "gateway", "tier", "percent"}
	hookFacts   = map[string][]string{HookTier: {"previous"}, HookSleep: {"seconds", "until"}, HookShutdown: {"cause"}}
)

// Hooks are the programs that switch the hardware, and the settings that say when.
type Hooks struct {
	commands             [len(hookNames)][]string
	Timeout, ModemAttach time.Duration
	Sleep                struct {
		From                      powerpolicy.Tier
		Listen, Shortest, Longest time.Duration
	}
	// Shutdown.Below is 0 if the agent never prepares for the battery's end.
	Shutdown struct {
		Below float64
		Wait  time.Duration
	}
}

// Command returns a hook's program and arguments, or nil if it is not set.
func (h *Hooks) Command(name string) []string { return h.commands[slices.Index(hookNames[:], name)] }

func hookKeys(h *Hooks) []key {
	keys := []key{
		{name: "hooks.timeout", initial: "60s", set: within(&h.Timeout, time.Millisecond)},
		{name: "hooks.modem_attach", initial: "60s", set: within(&h.ModemAttach, 0)},
		{name: "power.sleep_from", initial: "full", set: tier(&h.Sleep.From)},
		{name: "power.sleep_listen", initial: "30s", set: within(&h.Sleep.Listen, time.Millisecond)},
		{name: "power.sleep_shortest", initial: "1m", set: within(&h.Sleep.Shortest, time.Second)},
		{name: "power.sleep_longest", initial: "15m", set: within(&h.Sleep.Longest, time.Second)},
		{name: "power.shutdown_below", initial: "5", set: percent(&h.Shutdown.Below)},
		{name: "power.shutdown_wait", initial: "60s", set: within(&h.Shutdown.Wait, 0)},
	}
	for i, name := range hookNames {
		keys = append(keys, key{name: "hooks." + name, set: list(&h.commands[i])})
	}
	return keys
}

// within is a duration of at most 30 days, so that sums of a few cannot overflow.
func within(to *time.Duration, least time.Duration) setter {
	return func(s setting) *Error {
		err := duration(to, least)(s)
		if err == nil && *to > 30*24*time.Hour {
			return s.fault("the most is 30 days", "%.40q is too long", s.word())
		}
		return err
	}
}

func (l *loader) resolveHooks() *Error {
	h := &l.config.Hooks
	for i, name := range hookNames {
		if err := l.resolveHook(name, h.commands[i]); err != nil {
			return err
		}
	}
	if on, off := h.Command(HookModemOn), h.Command(HookModemOff); on != nil && off == nil {
		return l.latest["hooks.modem_on"].fault("set hooks.modem_off too", "nothing would switch the modem off")
	} else if on == nil && off != nil {
		return l.latest["hooks.modem_off"].fault("set hooks.modem_on too", "nothing would switch the modem on")
	}
	if shortest := l.latest["power.sleep_shortest"]; h.Sleep.Shortest > h.Sleep.Longest && shortest.layer > 0 {
		return shortest.fault("lower it, or raise power.sleep_longest", "%v is over power.sleep_longest, which is %v", h.Sleep.Shortest, h.Sleep.Longest)
	}
	h.Sleep.Shortest = min(h.Sleep.Shortest, h.Sleep.Longest)
	if h.Command(HookShutdown) == nil && l.latest["power.shutdown_below"].layer == 0 {
		h.Shutdown.Below = 0
	}
	l.warnOfHooks()
	return nil
}

func (l *loader) resolveHook(name string, command []string) *Error {
	if len(command) == 0 {
		return nil
	}
	s, facts := l.latest["hooks."+name], slices.Concat(commonFacts, hookFacts[name])
	if strings.Contains(command[0], "/") {
		if command[0] = s.locate(command[0]); !strings.Contains(command[0], "/") {
			command[0] = "./" + command[0]
		}
	}
	// Braces after a dollar sign are a script's own.
	for _, found := range regexp.MustCompile(`(?:^|[^$])\{([a-z_]+)\}`).FindAllStringSubmatch(strings.Join(command[1:], " "), -1) {
		if !slices.Contains(facts, found[1]) {
			l.warn("%s: %s has no placeholder {%s}, so it is passed as written; %s", s.at, s.name, found[1], oneOf(found[1], facts))
		}
	}
	if slices.ContainsFunc(command, func(word string) bool { return strings.ContainsRune(word, 0) }) {
		return s.fault("", "an argument holds a NUL")
	}
	return nil
}

func (l *loader) warnOfHooks() {
	c := &l.config
	if sleep := l.latest["hooks.sleep"]; c.Hooks.Command(HookSleep) != nil {
		l.warn("%s: a sleeping gateway hears nothing: hooks.sleep delays an alert by up to %v (power.sleep_longest), plus the time to wake and reconnect", sleep.keyAt, c.Hooks.Sleep.Longest)
		if strings.HasPrefix(c.MQTT.Broker, "embedded:") {
			l.warn("%s: the embedded broker sleeps with the gateway: a reading is lost unless its device holds it and sends it again", sleep.keyAt)
		}
	}
	for _, o := range c.Outputs {
		if c.Hooks.Command(HookModemOn) != nil && !o.OnDemand {
			l.warn(`%s: outputs.%s is always connected, so it never switches the modem on; if it needs the modem, set its connect to "on_demand"`, l.latest["hooks.modem_on"].keyAt, o.Name)
		}
	}
}

// CheckHooks looks for each hook's program, and runs none.
func (c *Config) CheckHooks() error {
	for i, command := range c.Hooks.commands {
		if len(command) == 0 {
			continue
		}
		if _, err := exec.LookPath(command[0]); err != nil {
			// What follows a space is an argument, and may be secret.
			program, _, spaced := strings.Cut(command[0], " ")
			fault := &Error{Place: c.origins["hooks."+hookNames[i]], Message: "hooks." + hookNames[i] + ": there is no program " + `"` + program + `" that this user may run`}
			if spaced {
				fault.Message, fault.Hint = "hooks."+hookNames[i]+": the program's name holds a space, and there is no such program", `no shell splits it: write ["program", "argument"]`
			}
			return fault
		}
	}
	return nil
}
