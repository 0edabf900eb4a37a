package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/crocoedge/crocoedge/internal/suggest"
)

// setter checks a value and stores it.
type setter func(setting) *Error

// word returns a number, boolean or string as text, so that every source shares one parser.
func (s setting) word() string {
	switch v := s.value.(type) {
	case string:
		return strings.TrimSpace(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return fmt.Sprint(s.value)
}

// locate makes a path relative to the file that gave it.
func (s setting) locate(name string) string {
	if s.dir == "" || name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func text(to *string) setter {
	return func(s setting) *Error {
		value, ok := s.value.(string)
		if !ok {
			return s.fault("put it in quotes", "expected text")
		}
		*to = value
		return nil
	}
}

func path(to *string) setter {
	return func(s setting) *Error {
		err := text(to)(s)
		*to = s.locate(*to)
		return err
	}
}

// list takes a list of strings, the same in TOML's spelling, or a single string.
func list(to *[]string) setter {
	return func(s setting) *Error {
		value := s.value
		if spelt, ok := value.(string); ok && strings.HasPrefix(spelt, "[") {
			var parsed map[string]any
			if toml.Unmarshal([]byte("list = "+spelt), &parsed) == nil {
				value = parsed["list"]
			}
		}
		if ready, ok := value.([]string); ok {
			*to = ready
			return nil
		}
		items, isList := value.([]any)
		if !isList && value != "" {
			items = []any{value}
		}
		*to = nil
		for _, item := range items {
			word, ok := item.(string)
			if !ok {
				return s.fault(`write it as ["one", "two"]`, "expected a list of strings")
			}
			*to = append(*to, word)
		}
		return nil
	}
}

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func boolean(to *bool) setter {
	return func(s setting) *Error {
		value, ok := booleans[strings.ToLower(s.word())]
		if !ok {
			return s.fault("write true or false", "%.40q is not a boolean", s.word())
		}
		*to = value
		return nil
	}
}

func choice(to *string, choices ...string) setter {
	return func(s setting) *Error {
		if *to = strings.ToLower(s.word()); !slices.Contains(choices, *to) {
			return s.fault(oneOf(*to, choices), "unknown value %.40q", s.word())
		}
		return nil
	}
}

func oneOf(typed string, choices []string) string {
	return cmp.Or(suggest.Hint(typed, choices), "use one of "+strings.Join(choices, ", "))
}

func trust(to *string) setter {
	return func(s setting) *Error {
		if yes, ok := booleans[strings.ToLower(s.word())]; yes {
			s.value = "always"
		} else if ok {
			s.value = "never"
		}
		return choice(to, "auto", "always", "never")(s)
	}
}

func level(to *slog.Level) setter {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	return func(s setting) *Error {
		if strings.EqualFold(s.word(), "warning") {
			s.value = "warn"
		}
		var name string
		err := choice(&name, "debug", "info", "warn", "error")(s)
		*to = levels[name]
		return err
	}
}

func count(to *int, most int) setter {
	return func(s setting) *Error {
		n, err := strconv.Atoi(s.word())
		if err != nil || n < 1 || n > most {
			return s.fault(fmt.Sprintf("write a whole number from 1 to %d", most), "%.40q is not allowed", s.word())
		}
		*to = n
		return nil
	}
}

func percent(to *float64) setter {
	return func(s setting) *Error {
		n, err := strconv.ParseFloat(strings.TrimRight(s.word(), " %"), 64)
		if err != nil || math.IsNaN(n) || n < 0 || n > 100 {
			return s.fault("write a number from 0 to 100", "%.40q is not a percentage", s.word())
		}
		*to = n
		return nil
	}
}

func duration(to *time.Duration, least time.Duration) setter {
	return func(s setting) *Error {
		d, err := parseDuration(s.word())
		switch {
		case err != nil:
			return s.fault(`write it like "90s", "1h30m" or "2 days"`, "%.40q is not a duration: %v", s.word(), err)
		case d < least:
			return s.fault(fmt.Sprintf("the least is %v", least), "%.40q is too short", s.word())
		}
		*to = d
		return nil
	}
}

// keepAlive also takes bare seconds, as every MQTT tool does.
func keepAlive(to *time.Duration) setter {
	return func(s setting) *Error {
		if _, err := strconv.ParseUint(s.word(), 10, 64); err == nil {
			s.value = s.word() + "s"
		}
		if err := duration(to, time.Second)(s); err != nil {
			return err
		}
		if *to > math.MaxUint16*time.Second {
			return s.fault("MQTT allows 65535s at most", "%.40q is too long", s.word())
		}
		return nil
	}
}

func size(to *int64, least, most int64) setter {
	return func(s setting) *Error {
		n, err := ParseSize(s.word())
		switch {
		case err != nil:
			return s.fault(`write it like "64KiB", "1MB" or 1024`, "%.40q is not a size: %v", s.word(), err)
		case n < least:
			return s.fault(fmt.Sprintf("the least is %d", least), "%.40q is too small", s.word())
		case n > most:
			return s.fault(fmt.Sprintf("the most is %d bytes", most), "%.40q is too large", s.word())
		}
		*to = n
		return nil
	}
}
