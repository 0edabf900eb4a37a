package sysfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Input is one voltage input of a chip. The chip is found by name at each read, as its number moves between boots.
type Input struct {
	root string
	// device tells chips of one name apart. It and channel may be "".
	chip, device, channel string
	divider               float64
}

// ParseInput reads CHIP[@DEVICE][/CHANNEL]. The divider is the battery's voltage over the input's.
func ParseInput(root, address string, divider float64) (Input, error) {
	in := Input{root: root, divider: divider}
	address, in.channel, _ = strings.Cut(address, "/")
	in.chip, in.device, _ = strings.Cut(address, "@")
	in.channel = strings.ToLower(in.channel)
	for _, part := range []string{"in", "_", "voltage"} {
		in.channel = strings.TrimPrefix(in.channel, part)
	}
	in.channel = strings.TrimSuffix(strings.TrimSuffix(in.channel, "_input"), "_raw")
	if in.chip == "" {
		return in, errors.New("the chip's name is missing")
	}
	if strings.Trim(in.channel, "0123456789") != "" {
		return in, fmt.Errorf("the channel %.40q is not a number", in.channel)
	}
	return in, nil
}

// Named returns the entries of a class whose name file holds name.
func Named(class, name string) []string {
	return slices.DeleteFunc(entries(class), func(dir string) bool { return !strings.EqualFold(Word(dir, "name"), name) })
}

func entries(dir string) (paths []string) {
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// deviceOf returns the name of the bus device that an entry belongs to, such as 1-0040.
func deviceOf(dir string) string {
	if target, err := os.Readlink(filepath.Join(dir, "device")); err == nil {
		return filepath.Base(target)
	}
	if target, err := os.Readlink(dir); err == nil {
		return filepath.Base(filepath.Dir(target))
	}
	return filepath.Base(dir)
}

func (in Input) find(class string) (string, error) {
	class = filepath.Join(in.root, class)
	var matches, present []string
	for _, dir := range entries(class) {
		name, device := Word(dir, "name"), deviceOf(dir)
		if name != "" {
			present = append(present, name+"@"+device)
		}
		if strings.EqualFold(name, in.chip) && (in.device == "" || strings.EqualFold(in.device, device)) {
			matches = append(matches, dir)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(present) == 0:
		return "", fmt.Errorf("%s has no chip; is the driver of %s loaded?", class, in.chip)
	}
	return "", fmt.Errorf("%s has %d chips that match %q; pick one of %s", class, len(matches), in.chip, strings.Join(present, ", "))
}

// pick returns the start of the names of the channel's files. With no channel given, the chip must have only one.
func (in Input) pick(dir, prefix string, suffixes ...string) (string, error) {
	var channels []string
	for _, file := range entries(dir) {
		rest, isVoltage := strings.CutPrefix(filepath.Base(file), prefix)
		number, suffix, _ := strings.Cut(rest, "_")
		if isVoltage && number != "" && strings.Trim(number, "0123456789") == "" && slices.Contains(suffixes, suffix) {
			channels = append(channels, number)
		}
	}
	switch channels = slices.Compact(channels); {
	case slices.Contains(channels, in.channel):
		return prefix + in.channel, nil
	case in.channel == "" && len(channels) == 1:
		return prefix + channels[0], nil
	case in.channel == "" && len(channels) == 2 && strings.HasPrefix(strings.ToLower(in.chip), "ina2"):
		// An INA2xx has the shunt on 0, and the bus on 1.
		return prefix + "1", nil
	}
	return "", fmt.Errorf("%s has the voltage channels [%s]; write %s/CHANNEL with one of them", dir, strings.Join(channels, " "), in.chip)
}

func decimal(dir, name string) (float64, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return 0, err
	}
	value, err := text.Number(string(content))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
	}
	return *value, nil
}

// Hwmon reads a hardware monitor.
type Hwmon struct {
	Input
	// Charging is the sign of curr1_input while the battery charges, or 0 if that is not the battery's current.
	Charging float64
}

func (h Hwmon) Read(context.Context) (r powerpolicy.Reading, err error) {
	dir, err := h.find("class/hwmon")
	if err != nil {
		return r, err
	}
	channel, err := h.pick(dir, "in", "input")
	if err != nil {
		return r, err
	}
	millivolts, err := decimal(dir, channel+"_input")
	if err != nil {
		return r, err
	}
	r.Volts = new(millivolts * h.divider / 1000)
	if h.Charging != 0 {
		if milliamps, err := decimal(dir, "curr1_input"); err == nil {
			r.BatteryWatts = new(h.Charging * milliamps / 1000 * *r.Volts)
		}
	}
	return r, nil
}

// IIO reads an analogue-to-digital converter.
type IIO struct{ Input }

func (a IIO) Read(context.Context) (r powerpolicy.Reading, err error) {
	dir, err := a.find("bus/iio/devices")
	if err != nil {
		return r, err
	}
	channel, err := a.pick(dir, "in_voltage", "raw", "input")
	if err != nil {
		return r, err
	}
	millivolts, err := decimal(dir, channel+"_input")
	if errors.Is(err, os.ErrNotExist) {
		millivolts, err = scaled(dir, channel)
	}
	if err != nil {
		return r, err
	}
	r.Volts = new(millivolts * a.divider / 1000)
	return r, nil
}

// scaled returns (raw + offset) × scale, where a channel may share the last two with the others.
func scaled(dir, channel string) (float64, error) {
	property := func(name string) (float64, error) {
		value, err := decimal(dir, channel+name)
		if errors.Is(err, os.ErrNotExist) {
			return decimal(dir, "in_voltage"+name)
		}
		return value, err
	}
	raw, rawErr := decimal(dir, channel+"_raw")
	scale, scaleErr := property("_scale")
	offset, offsetErr := property("_offset")
	if errors.Is(offsetErr, os.ErrNotExist) {
		offsetErr = nil
	}
	return (raw + offset) * scale, cmp.Or(rawErr, scaleErr, offsetErr)
}
