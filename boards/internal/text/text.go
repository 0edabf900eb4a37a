// Package text reads what other programs write of a battery.
package text

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/textfile"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// MaxBytes is the most that a reading may take.
const MaxBytes = 64 << 10

// File reads a file that another program keeps up to date.
type File struct {
	Path string
	// StaleAfter, unless 0, is how long the file may go unwritten.
	StaleAfter time.Duration

	written, noticed time.Time
}

func (f *File) Read(context.Context) (r powerpolicy.Reading, err error) {
	if info, err := os.Stat(f.Path); err == nil && !info.Mode().IsRegular() {
		// Opening a named pipe would wait for a writer.
		return r, fmt.Errorf("battery file %s is not a regular file", f.Path)
	} else if err == nil && f.isStale(info.ModTime()) {
		return r, fmt.Errorf("battery file %s has not been written for %v, which is power.stale_after", f.Path, f.StaleAfter)
	}
	content, err := textfile.Read(f.Path, MaxBytes)
	if err != nil {
		return r, fmt.Errorf("battery file: %w", err)
	}
	if r, err = Parse(content); err != nil {
		return r, fmt.Errorf("battery file %s: %w", f.Path, err)
	}
	return r, nil
}

// isStale asks the wall clock only of the first version that it sees, so that setting the clock does not age the file.
func (f *File) isStale(written time.Time) bool {
	if now := time.Now(); f.noticed.IsZero() {
		f.written, f.noticed = written, now.Add(-max(now.Sub(written), 0))
	} else if !written.Equal(f.written) {
		f.written, f.noticed = written, now
	}
	return f.StaleAfter > 0 && time.Since(f.noticed) > f.StaleAfter
}

// Parse reads a percentage, or a JSON object.
func Parse(content []byte) (r powerpolicy.Reading, err error) {
	if len(content) > MaxBytes {
		return r, fmt.Errorf("it is longer than %d bytes", MaxBytes)
	}
	switch text := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")); {
	case text == "":
		err = errors.New("it is empty")
	case text[0] == '{':
		r, err = parseObject(text)
	default:
		r.Percent, err = Percent(strings.Trim(text, `"`))
	}
	if err != nil {
		return powerpolicy.Reading{}, err
	}
	return r, nil
}

func parseObject(text string) (r powerpolicy.Reading, err error) {
	var fields struct {
		Percent  json.RawMessage `json:"percent"`
		External json.RawMessage `json:"external_power"`
		Volts    json.RawMessage `json:"volts"`
		Battery  json.RawMessage `json:"battery_watts"`
		Panel    json.RawMessage `json:"panel_watts"`
	}
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return r, fmt.Errorf("its JSON is malformed or half written: %w", err)
	}
	if fields.Percent == nil && fields.External == nil && fields.Volts == nil {
		return r, errors.New(`it has neither "percent" nor "external_power" nor "volts"`)
	}
	if word := unquote(fields.External); word != "null" {
		external, err := strconv.ParseBool(word)
		if err != nil {
			return r, fmt.Errorf("external_power is %.40q, not true, false or null", word)
		}
		r.External = &external
	}
	// The level matters more than these, so one that is garbled is only left out.
	r.Volts, _ = Number(unquote(fields.Volts))
	r.BatteryWatts, _ = Number(unquote(fields.Battery))
	r.PanelWatts, _ = Number(unquote(fields.Panel))
	if word := unquote(fields.Percent); word != "null" {
		r.Percent, err = Percent(word)
	}
	return r, err
}

// unquote lets a script quote its numbers and booleans. A missing value is null.
func unquote(value json.RawMessage) string {
	if value == nil {
		return "null"
	}
	return strings.Trim(string(value), `"`)
}

// Percent reads a number from 0 to 100, with or without its sign.
func Percent(text string) (*float64, error) {
	percent, err := Number(strings.TrimSuffix(strings.TrimSpace(text), "%"))
	if err == nil && (*percent < 0 || *percent > 100) {
		return nil, fmt.Errorf("%v is outside 0 to 100", *percent)
	}
	return percent, err
}

// Number reads a finite decimal number, with a point or a comma. It returns nil with its error.
func Number(text string) (*float64, error) {
	number := strings.Replace(strings.TrimSpace(text), ",", ".", 1)
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || strings.Trim(number, "0123456789.eE+-") != "" || math.Abs(value) > 1e12 {
		return nil, fmt.Errorf("%.40q is not a number", text)
	}
	return &value, nil
}
