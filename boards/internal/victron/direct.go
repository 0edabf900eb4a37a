// Package victron reads Victron's monitors and chargers: by VE.Direct, or through a Venus device. It changes no setting of theirs.
package victron

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Direct is a serial port. It is open only during a reading, so that the device's block a second wakes nothing.
type Direct struct{ Path string }

func (d Direct) Read(ctx context.Context) (r powerpolicy.Reading, err error) {
	port, err := os.OpenFile(d.Path, os.O_RDONLY|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return r, fmt.Errorf("VE.Direct: %w", err)
	}
	defer port.Close()
	defer context.AfterFunc(ctx, func() { _ = port.Close() })()
	if err := setUp(port); err != nil {
		return r, fmt.Errorf("VE.Direct: %s cannot be set up as a serial port: %w", d.Path, err)
	}
	if r, err = readBlocks(bufio.NewReader(port)); err != nil {
		return r, fmt.Errorf("VE.Direct on %s: %w", d.Path, err)
	}
	return r, nil
}

// readBlocks waits for a whole block with the battery's voltage; a monitor's second block has only history.
func readBlocks(in io.ByteReader) (powerpolicy.Reading, error) {
	for damaged := 0; ; {
		fields, intact, err := nextBlock(in)
		if err != nil {
			return powerpolicy.Reading{}, fmt.Errorf("no intact block came, and %d failed their checksum: %w", damaged, err)
		}
		if _, hasVolts := fields["V"]; intact && hasVolts {
			return interpret(fields), nil
		} else if !intact {
			damaged++
		}
	}
}

// nextBlock reads through the byte after the label Checksum, which may be any byte at all.
func nextBlock(in io.ByteReader) (fields map[string]float64, intact bool, err error) {
	const longestField = 64
	fields = map[string]float64{}
	var field []byte
	var sum byte
	for inHex := false; ; {
		b, err := in.ReadByte()
		switch {
		case err != nil:
			return nil, false, err
		case string(field) == "Checksum\t":
			return fields, sum+b == 0, nil
		case inHex || b == ':':
			inHex = b != '\n'
			continue
		case b == '\n':
			label, value, _ := strings.Cut(strings.TrimSpace(string(field)), "\t")
			if n, err := strconv.ParseInt(value, 10, 32); err == nil && slices.Contains(labels, label) {
				fields[label] = float64(n)
			}
			field = field[:0]
		case len(field) < longestField:
			field = append(field, b)
		}
		sum += b
	}
}

var labels = []string{"V", "I", "P", "SOC", "PPV"}

// interpret leaves external power unknown: a panel that charges a flat battery is not the mains.
func interpret(fields map[string]float64) (r powerpolicy.Reading) {
	r.Volts = new(fields["V"] / 1000)
	if perMille, ok := fields["SOC"]; ok && perMille >= 0 {
		r.Percent = new(min(perMille/10, 100))
	}
	// P is in whole watts, which is too coarse for a gateway.
	if milliamps, ok := fields["I"]; ok {
		r.BatteryWatts = new(milliamps * fields["V"] / 1e6)
	} else if watts, ok := fields["P"]; ok {
		r.BatteryWatts = &watts
	}
	if watts, ok := fields["PPV"]; ok {
		r.PanelWatts = &watts
	}
	return r
}
