package payload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// step enters an array at index or, if that is byKey, an object at key.
type step struct {
	key   string
	index int
}

const byKey = -1

// CheckPath reports what is wrong with a path such as $.a["b.c"][0].
func CheckPath(path string) error {
	_, err := parsePath(path)
	return err
}

func parsePath(path string) ([]step, error) {
	rest, ok := strings.CutPrefix(path, "$")
	if !ok {
		return nil, fmt.Errorf("path %q must start with $, as in '$.temp'", path)
	}
	var steps []step
	for rest != "" {
		s, after, err := parseStep(rest)
		if err != nil {
			return nil, fmt.Errorf("path %q: after %q, %w", path, path[:len(path)-len(rest)], err)
		}
		if steps, rest = append(steps, s), after; len(steps) > wire.MaxDepth {
			return nil, fmt.Errorf("a path can have at most %d steps", wire.MaxDepth)
		}
	}
	return steps, nil
}

func parseStep(text string) (s step, rest string, err error) {
	switch {
	case text[0] == '.':
		key := text[1:]
		if end := strings.IndexAny(key, ".["); end >= 0 {
			key, rest = key[:end], key[end:]
		}
		if key == "" {
			return s, "", errors.New("expected a field's name after the dot")
		}
		if strings.ContainsAny(key, `*]"'`) || strings.TrimFunc(key, unicode.IsSpace) != key {
			return s, "", fmt.Errorf("write [%q] if that is the field's name; paths have no wildcards", key)
		}
		return step{key, byKey}, rest, nil
	case strings.HasPrefix(text, `["`), strings.HasPrefix(text, `['`):
		end, _, err := scanString([]byte(text), 1)
		if err != nil || !strings.HasPrefix(text[end:], "]") {
			return s, "", errors.New(`expected a quoted name in brackets, such as ["PM2.5"]`)
		}
		return step{string(unescape(nil, []byte(text[2:end-1]))), byKey}, text[end+1:], nil
	case text[0] == '[':
		digits, rest, closed := strings.Cut(text[1:], "]")
		if digits == "*" {
			return s, "", errors.New("[*] is not supported; the rows option makes a row of each element")
		}
		index, err := strconv.ParseUint(digits, 10, 31)
		if err != nil || !closed {
			return s, "", errors.New(`expected an index such as [0] or a quoted name such as ["PM2.5"]`)
		}
		return step{index: int(index)}, rest, nil
	}
	return s, "", errors.New("expected . or [")
}
