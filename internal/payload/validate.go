package payload

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A gateway may have no zone files.

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/suggest"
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
}

func findFormat(name string) (format, error) {
	var names []string
	for _, f := range formats {
		if f.name == name {
			return f, nil
		}
		names = append(names, f.name)
	}
	message := fmt.Sprintf("format %q is not supported (the formats are %s)", name, strings.Join(names, ", "))
	if hint := suggest.Hint(name, names); hint != "" {
		message += "; " + hint
	}
	return format{}, errors.New(message)
}

func findZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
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
		if err := validateColumn(c); err != nil {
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

func validateColumn(c Column) error {
	switch {
	case c.Type < row.Bool || c.Type > row.Timestamp:
		return errors.New("a stream's column must be BOOLEAN, BIGINT, DOUBLE, TEXT or TIMESTAMP")
	case c.EventTime && c.Type != row.Timestamp:
		return fmt.Errorf("EVENT TIME needs a TIMESTAMP, not %s", c.Type)
	case c.Source.Kind == FromArrival && c.Type != row.Timestamp:
		return fmt.Errorf("FROM ARRIVAL needs a TIMESTAMP, not %s", c.Type)
	case c.Source.Kind == FromTopic && c.Source.Level == 0:
		return errors.New("topic levels count from 1, or from -1 for the last")
	case c.Source.Kind == FromPath || c.Source.Kind == FromRoot:
		return CheckPath(c.Source.Path)
	}
	return nil
}
