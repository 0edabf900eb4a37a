package payload

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/suggest"
	"github.com/crocoedge/crocoedge/internal/zones"
)

// format is one way in which messages are spelled.
type format struct {
	name string
	// decode emits the rows of a payload that is neither empty nor a block.
	decode func(*Decoder, []byte) error
	// nested formats have arrays for Spec.Rows to point at.
	nested bool
}

var formats = []format{
	{"json", (*Decoder).decodeJSON, true},
	{"text", (*Decoder).decodeText, false},
	{"cbor", (*Decoder).decodeCBOR, true},
	{"csv", (*Decoder).decodeCSV, false},
	{"senml", (*Decoder).decodeSenML, false},
	{"influx", (*Decoder).decodeInflux, false},
	{"sparkplug", (*Decoder).decodeSparkplug, false},
}

// Formats lists the values of Spec.Format, the default first.
func Formats() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// CheckDelimiter reports why text cannot separate the fields of csv.
func CheckDelimiter(text string) error {
	if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00") {
		return fmt.Errorf("the delimiter must be one character other than a quote or a line end, not %q", text)
	}
	return nil
}

func findFormat(name string) (format, error) {
	names := Formats()
	for _, f := range formats {
		if f.name == name {
			return f, nil
		}
	}
	message := fmt.Sprintf("format %q is not supported (the formats are %s)", name, strings.Join(names, ", "))
	if hint := suggest.Hint(name, names); hint != "" {
		message += "; " + hint
	}
	return format{}, errors.New(message)
}

func findZone(name string) (*time.Location, error) {
	zone, err := zones.Load(name)
	// "Local" would make a stored message's rows depend on the machine.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as 'Europe/Berlin'", name)
	}
	return zone, nil
}

// Validate reports the first thing that is wrong with s, in words for its author.
func Validate(s Spec) error {
	f, err := findFormat(s.Format)
	if err != nil {
		return err
	}
	if _, err := findZone(s.Timezone); err != nil {
		return err
	}
	if s.MaxAge < 0 {
		return errors.New("max_age must not be negative")
	}
	if s.Delimiter != "" {
		if err := CheckDelimiter(s.Delimiter); err != nil {
			return err
		}
	}
	if s.Rows != "" {
		if !f.nested {
			return fmt.Errorf("rows does not apply to format %q, which has no arrays", s.Format)
		}
		if err := CheckPath(s.Rows); err != nil {
			return fmt.Errorf("rows: %w", err)
		}
	}
	eventTimes := 0
	for _, c := range s.Columns {
		if err := validateColumn(s.Format, c); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		if c.EventTime {
			if eventTimes++; eventTimes > 1 {
				return fmt.Errorf("column %q: a stream can have only one EVENT TIME", c.Name)
			}
		}
	}
	return nil
}

func validateColumn(format string, c Column) error {
	switch {
	case c.Type < row.Bool || c.Type > row.Interval:
		return errors.New("it has no type")
	case c.EventTime && c.Type != row.Timestamp:
		return fmt.Errorf("EVENT TIME needs a TIMESTAMP, not %s", c.Type)
	case c.Source.Kind == FromArrival && c.Type != row.Timestamp:
		return fmt.Errorf("FROM ARRIVAL needs a TIMESTAMP, not %s", c.Type)
	case c.Source.Kind == FromTopic && c.Source.Level == 0:
		return errors.New("topic levels count from 1, or from -1 for the last")
	case format == "sparkplug":
		return checkSparkplugField(c)
	case c.Source.Kind == FromPath || c.Source.Kind == FromRoot:
		return validatePath(format, c.Source.Path)
	}
	return nil
}

// validatePath refuses a path that no message of a flat format could have.
func validatePath(format, path string) error {
	steps, err := parsePath(path)
	switch {
	case err != nil:
		return err
	case format == "csv" && (len(steps) > 1 || len(steps) == 1 && steps[0].index == byKey):
		return errors.New("the fields of csv have no names: leave FROM out to take them in order, or write '$[0]' for the first")
	case (format == "senml" || format == "influx") && (len(steps) > 1 || len(steps) == 1 && steps[0].index != byKey):
		return fmt.Errorf(`the fields of %s are not nested: write '$.name', or '$["a.b"]' for a name with a dot`, format)
	}
	return nil
}
