package boards

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/textfile"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

const maxReadingBytes = 64 << 10

// fileBattery reads a file that another program keeps up to date.
type fileBattery struct{ path string }

func (b fileBattery) Read() (powerpolicy.Reading, error) {
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(b.path); err == nil && !info.Mode().IsRegular() {
		return powerpolicy.Reading{}, fmt.Errorf("battery file %s is not a regular file", b.path)
	}
	content, err := textfile.Read(b.path, maxReadingBytes)
	if err != nil {
		return powerpolicy.Reading{}, fmt.Errorf("battery file: %w", err)
	}
	reading, err := parseReading(strings.TrimSpace(string(content)))
	if err != nil {
		return powerpolicy.Reading{}, fmt.Errorf("battery file %s: %w", b.path, err)
	}
	return reading, nil
}

func parseReading(text string) (r powerpolicy.Reading, err error) {
	switch {
	case text == "":
		return r, errors.New("it is empty")
	case text[0] == '{':
		return parseObject(text)
	}
	r.Percent, err = parsePercent(text)
	return r, err
}

func parseObject(text string) (r powerpolicy.Reading, err error) {
	var fields struct {
		Percent  json.RawMessage `json:"percent"`
		External json.RawMessage `json:"external_power"`
	}
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		return r, fmt.Errorf("its JSON is malformed or half written: %w", err)
	}
	if fields.Percent == nil && fields.External == nil {
		return r, errors.New(`it has neither "percent" nor "external_power"`)
	}
	if word := unquote(fields.External); word != "null" {
		external, err := strconv.ParseBool(word)
		if err != nil {
			return r, fmt.Errorf("external_power is %.40q, not true, false or null", word)
		}
		r.External = &external
	}
	if word := unquote(fields.Percent); word != "null" {
		r.Percent, err = parsePercent(word)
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

func parsePercent(text string) (*float64, error) {
	number := strings.Replace(strings.TrimSpace(strings.TrimSuffix(text, "%")), ",", ".", 1)
	percent, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil || strings.Trim(number, "0123456789.eE+-") != "":
		return nil, fmt.Errorf("%.40q is not a number", text)
	case percent < 0 || percent > 100:
		return nil, fmt.Errorf("%v is outside 0 to 100", percent)
	}
	return &percent, nil
}
