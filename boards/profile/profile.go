// Package profile describes boards: their memory budgets, power source and
// modelled watts. No figure in it was measured by this project, and each says
// where it comes from. The package is not offered as an API.
package profile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Profile is one board.
type Profile struct {
	// Name is the file's name without .toml.
	Name string `toml:"-"`
	// File is "" for a built-in profile.
	File  string `toml:"-"`
	Title string `toml:"title"`
	// Compatible lists the device tree's names for the board.
	Compatible []string `toml:"compatible"`
	// Arch is the binary that suits it, or "" for any.
	Arch string `toml:"arch"`
	// RAMMiB is that of the smallest model, or 0 if it is not known.
	RAMMiB int `toml:"ram_mib"`
	CPU    CPU `toml:"cpu"`
	// Loaded is with every core busy.
	Loaded Draw  `toml:"loaded"`
	Idle   Draw  `toml:"idle"`
	Asleep Draw  `toml:"asleep"`
	Sleep  Sleep `toml:"sleep"`
	// Memory and Power hold defaults for the settings in those sections.
	Memory map[string]any `toml:"memory"`
	Power  map[string]any `toml:"power"`
}

// CPU is the processor. Speed is that of one core, where a server's is 1.
type CPU struct {
	Cores int     `toml:"cores"`
	Speed float64 `toml:"speed"`
	Basis string  `toml:"basis"`
}

// Draw is the bare board's modelled power, and where the figure comes from.
type Draw struct {
	Watts float64 `toml:"watts"`
	Basis string  `toml:"basis"`
}

// Sleep says how a board gets under its idle draw.
type Sleep struct {
	// Method is none, suspend (to RAM), halt (woken by its own clock) or hat (an add-on cuts the power).
	Method string `toml:"method"`
	// WakeSeconds is the assumed time from waking to a running agent.
	WakeSeconds float64 `toml:"wake_seconds"`
}

var sleepMethods = []string{"none", "suspend", "halt", "hat"}

// overlay reads a profile's text over what p holds already.
func (p *Profile) overlay(text []byte) error {
	inherited := *p
	p.Title, p.Compatible, p.CPU.Basis, p.Idle.Basis, p.Loaded.Basis, p.Asleep.Basis = p.Name, nil, "", "", "", ""
	p.Memory, p.Power = nil, nil
	file := struct {
		*Profile
		Like string `toml:"like"`
	}{Profile: p}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return p.placed(err)
	}
	p.Memory, p.Power = merged(inherited.Memory, p.Memory), merged(inherited.Power, p.Power)
	keepBasis(&p.CPU.Basis, inherited.CPU.Basis, p.CPU.Speed == inherited.CPU.Speed)
	keepBasis(&p.Idle.Basis, inherited.Idle.Basis, p.Idle.Watts == inherited.Idle.Watts)
	keepBasis(&p.Loaded.Basis, inherited.Loaded.Basis, p.Loaded.Watts == inherited.Loaded.Watts)
	keepBasis(&p.Asleep.Basis, inherited.Asleep.Basis, p.Asleep.Watts == inherited.Asleep.Watts)
	if p.Sleep.Method = strings.ToLower(p.Sleep.Method); p.Sleep.Method == "none" {
		p.Asleep = Draw{Watts: p.Idle.Watts, Basis: "it stays awake"}
	}
	if err := p.check(); err != nil {
		return fmt.Errorf("%s: %w", p.File, err)
	}
	return nil
}

// keepBasis does not credit a user's figure to whoever measured the one that it replaces.
func keepBasis(basis *string, inherited string, unchanged bool) {
	switch {
	case *basis != "":
	case unchanged:
		*basis = inherited
	default:
		*basis = "given by the profile"
	}
}

func merged(base, over map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

func (p *Profile) placed(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, column := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d:%d: unknown key %q", p.File, line, column, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return fmt.Errorf("%s:%d:%d: %w", p.File, line, column, err)
	}
	return fmt.Errorf("%s: %w", p.File, err)
}

func (p *Profile) check() error {
	ordered := func(values ...float64) bool {
		return slices.IsSorted(slices.Concat([]float64{0}, values, []float64{math.MaxFloat32}))
	}
	switch {
	case !ordered(p.Asleep.Watts, p.Idle.Watts, p.Loaded.Watts):
		return fmt.Errorf("the watts must rise from 0 through asleep (%v) and idle (%v) to loaded (%v)", p.Asleep.Watts, p.Idle.Watts, p.Loaded.Watts)
	case p.CPU.Cores < 1 || p.CPU.Speed == 0 || !ordered(p.CPU.Speed):
		return errors.New("cpu.cores and cpu.speed must be over 0")
	case p.RAMMiB < 0 || !ordered(p.Sleep.WakeSeconds):
		return errors.New("ram_mib and sleep.wake_seconds must be 0 or more")
	case !slices.Contains(sleepMethods, p.Sleep.Method):
		return fmt.Errorf("sleep.method is %.40q; use one of %s", p.Sleep.Method, strings.Join(sleepMethods, ", "))
	}
	return nil
}
