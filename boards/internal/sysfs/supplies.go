// Package sysfs reads batteries and voltages through the kernel's drivers.
package sysfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Supplies reads the kernel's power_supply class.
type Supplies struct {
	Root string
	// Optional is set if a missing root means no battery, not a mistyped path.
	Optional bool
	// gauged is set once a battery has given a level.
	gauged bool
}

// Read fails if a gauge has fallen silent, which would otherwise pass for a board with no battery.
func (b *Supplies) Read(context.Context) (powerpolicy.Reading, error) {
	r, err := b.read()
	b.gauged = b.gauged || r.Percent != nil
	if err == nil && b.gauged && r.Percent == nil && (r.External == nil || !*r.External) {
		err = errors.New("the battery's gauge no longer gives a level")
	}
	return r, err
}

func (b *Supplies) read() (r powerpolicy.Reading, err error) {
	dir := filepath.Join(b.Root, "class", "power_supply")
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Stat(b.Root); b.Optional {
			return r, nil
		}
	}
	if err != nil {
		return r, fmt.Errorf("read power supplies: %w", err)
	}
	var batteries, adapters []*supply
	for _, entry := range entries {
		s := &supply{dir: filepath.Join(dir, entry.Name())}
		switch kind := s.text("type"); {
		case s.text("scope") == "Device":
		case kind == "Mains" || kind == "Wireless" || strings.HasPrefix(kind, "USB"):
			adapters = append(adapters, s)
		case (kind == "Battery" || kind == "UPS") && s.text("present") != "0":
			batteries = append(batteries, s)
		}
	}
	if r.External = anyOnline(adapters); r.External == nil {
		r.External = noneDischarging(batteries)
	}
	r.Percent, r.BatteryWatts = meanPercent(batteries), netWatts(batteries)
	if len(batteries) == 1 {
		r.Volts = batteries[0].volts()
	}
	return r, nil
}

func anyOnline(adapters []*supply) (external *bool) {
	for _, s := range adapters {
		switch s.text("online") {
		case "1", "2":
			return new(true)
		case "0":
			external = new(false)
		}
	}
	return external
}

func noneDischarging(batteries []*supply) (external *bool) {
	for _, s := range batteries {
		switch s.text("status") {
		case "Discharging":
			return new(false)
		case "Charging", "Full", "Not charging":
			external = new(true)
		}
	}
	return external
}

func meanPercent(batteries []*supply) *float64 {
	var gauged []*supply
	var percents []float64
	for _, s := range batteries {
		if percent, ok := s.percent(); ok {
			gauged, percents = append(gauged, s), append(percents, percent)
		}
	}
	switch len(gauged) {
	case 0:
		return nil
	case 1:
		// Reading a smart pack's size is a bus transfer that can change its mode.
		return &percents[0]
	}
	var sum, total float64
	for i, weight := range weights(gauged) {
		sum, total = sum+weight*percents[i], total+weight
	}
	return new(min(sum/total, 100))
}

// weights returns the batteries' sizes in a unit that all of them give, or else ones.
func weights(batteries []*supply) []float64 {
	for _, name := range []string{"energy_full", "charge_full"} {
		sizes := make([]float64, len(batteries))
		for i, s := range batteries {
			sizes[i], _ = s.number(name)
		}
		if !slices.Contains(sizes, 0) {
			return sizes
		}
	}
	return slices.Repeat([]float64{1}, len(batteries))
}

// supply is one entry of the class, for the length of one reading.
type supply struct {
	dir    string
	uevent *string
}

func (s *supply) percent() (float64, bool) {
	if capacity, ok := s.number("capacity"); ok {
		return min(capacity, 100), true
	}
	for _, unit := range []string{"energy", "charge"} {
		if full, _ := s.number(unit + "_full"); full > 0 {
			if now, ok := s.number(unit + "_now"); ok {
				return min(100*now/full, 100), true
			}
		}
	}
	return 0, false
}

// volts leaves out what no battery has, such as test_power's millivolts.
func (s *supply) volts() *float64 {
	if microvolts, _ := s.number("voltage_now"); microvolts >= 500_000 {
		return new(microvolts / 1e6)
	}
	return nil
}

// netWatts takes the direction from status, since drivers disagree on the sign.
func netWatts(batteries []*supply) *float64 {
	if len(batteries) == 0 {
		return nil
	}
	var total float64
	for _, s := range batteries {
		direction := map[string]float64{"Charging": 1, "Discharging": -1}[s.text("status")]
		// The cw2015 has no current sensor, and makes its figure up.
		if direction == 0 || strings.HasPrefix(filepath.Base(s.dir), "cw2015") {
			return nil
		}
		if microwatts, err := strconv.ParseInt(s.text("power_now"), 10, 64); err == nil {
			total += direction * math.Abs(float64(microwatts)) / 1e6
			continue
		}
		microamps, err := strconv.ParseInt(s.text("current_now"), 10, 64)
		volts := s.volts()
		if err != nil || volts == nil {
			return nil
		}
		total += direction * math.Abs(float64(microamps)) / 1e6 * *volts
	}
	return &total
}

// number takes garbage and negative values as absent.
func (s *supply) number(name string) (float64, bool) {
	n, err := strconv.ParseUint(s.text(name), 10, 63)
	if err != nil {
		return 0, false
	}
	return float64(n), true
}

// text returns a property, or "". Reading uevent makes a driver query every
// property, so it is read only where it may hold more than the single files do.
func (s *supply) text(name string) string {
	if value := Word(s.dir, name); value != "" {
		return value
	}
	if s.uevent == nil {
		s.uevent = new("")
		if !s.hasSingleFiles() {
			*s.uevent = Word(s.dir, "uevent")
		}
	}
	for line := range strings.Lines(*s.uevent) {
		if value, found := strings.CutPrefix(line, "POWER_SUPPLY_"+strings.ToUpper(name)+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// hasSingleFiles reports whether the entry is the kernel's own, in which uevent only repeats the files.
func (s *supply) hasSingleFiles() bool {
	_, err := os.Readlink(filepath.Join(s.dir, "subsystem"))
	return err == nil
}

// Word returns a sysfs attribute, or "" if the driver cannot give it.
func Word(dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(content))
}
