// Package topic checks, matches and merges MQTT topic filters. Match and Cover expect filters
// that pass CheckFilter; with others they give some answer and do not panic.
package topic

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

const sharePrefix = "$share/"

// splitShare parts "$share/group/" from the filter proper.
func splitShare(filter string) (share, rest string) {
	if after, ok := strings.CutPrefix(filter, sharePrefix); ok {
		if _, rest, ok = strings.Cut(after, "/"); ok {
			return filter[:len(filter)-len(rest)], rest
		}
	}
	return "", filter
}

// hides reports whether name is a $-topic and filter starts with a wildcard, which never selects one.
func hides(filter, name string) bool {
	return name != "" && name[0] == '$' && filter != "" && (filter[0] == '#' || filter[0] == '+')
}

// Match reports whether filter selects name.
func Match(filter, name string) bool {
	if _, filter = splitShare(filter); hides(filter, name) {
		return false
	}
	for filter != "#" {
		want, filterRest, filterMore := strings.Cut(filter, "/")
		level, nameRest, nameMore := strings.Cut(name, "/")
		if want != "+" && want != level {
			return false
		}
		if !nameMore || !filterMore {
			return !nameMore && (!filterMore || filterRest == "#")
		}
		filter, name = filterRest, nameRest
	}
	return true
}

// CheckText refuses a string that brokers hang up on.
func CheckText(s string) error {
	if len(s) > math.MaxUint16 {
		return errors.New("it is longer than 65535 bytes")
	}
	if !utf8.ValidString(s) {
		return errors.New("it is not valid UTF-8")
	}
	for _, r := range s {
		if unicode.IsControl(r) || r&0xfffe == 0xfffe || r >= 0xfdd0 && r <= 0xfdef {
			return fmt.Errorf("it holds %U, which MQTT does not allow", r)
		}
	}
	return nil
}

// CheckName says why name cannot be published to.
func CheckName(name string) error {
	err := CheckText(name)
	if name == "" {
		err = errors.New("it is empty")
	} else if strings.ContainsAny(name, "+#") {
		err = errors.New("only a filter may hold + or #")
	}
	if err != nil {
		return fmt.Errorf("topic %.100q: %w", name, err)
	}
	return nil
}

// CheckFilter says why filter cannot be subscribed to.
func CheckFilter(filter string) error {
	if err := filterFault(filter); err != nil {
		return fmt.Errorf("topic filter %.100q: %w", filter, err)
	}
	return nil
}

func filterFault(filter string) error {
	share, rest := splitShare(filter)
	if strings.HasPrefix(filter, sharePrefix) && (len(share) <= len(sharePrefix)+1 || rest == "" || strings.ContainsAny(share, "+#")) {
		return errors.New("write a shared subscription as $share/GROUP/FILTER")
	}
	if rest == "" {
		return errors.New("it is empty")
	}
	for more := true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if len(level) > 1 && strings.ContainsAny(level, "+#") {
			return errors.New("+ and # must each fill a whole level")
		}
		if level == "#" && more {
			return errors.New("# must be the last level")
		}
	}
	return CheckText(filter)
}
