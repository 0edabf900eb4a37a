package payload

import (
	"bytes"
	"fmt"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

// jsonSyntax is JSON, with the bare words and single quotes that firmware prints.
type jsonSyntax struct{}

func (d *Decoder) decodeJSON(data []byte) error {
	if d.templates.vouched && d.decodeByTemplate(data) {
		return nil
	}
	object, start := data, 0
	if data[0] != '{' || data[len(data)-1] != '}' {
		object, start = trimPadding(data)
	}
	plain := d.rootTree == nil && start == 0 && peek(object, 0) == '{' && len(object) <= maxTemplateBytes && bytes.IndexByte(object, '\\') < 0
	if plain && !d.templates.vouched && d.decodeByTemplate(object) {
		return nil
	}
	err := d.jsonLines(data, (*Decoder).top)
	if plain && err == nil && d.rows == 1 {
		d.learnTemplate(object)
	}
	return err
}

// jsonLines passes each top-level value to read, which returns its end.
func (d *Decoder) jsonLines(data []byte, read func(*Decoder, syntax, []byte, int) (int, error)) error {
	data, pos := trimPadding(data)
	for pos < len(data) {
		end, err := read(d, jsonSyntax{}, data, pos)
		if err != nil {
			return err
		}
		pos = skipSpace(data, end)
		if pos < len(data) && bytes.IndexByte(data[end:pos], '\n') < 0 {
			return expected(data, pos, "the end of the message or a new line")
		}
	}
	return nil
}

// A JSON list's Left is 0 before its first element and 1 from then on.
func (jsonSyntax) open(data []byte, pos int) (wire.List, bool) {
	return wire.List{Pos: pos + 1}, data[pos] == '['
}

func (jsonSyntax) next(data []byte, l wire.List) (wire.List, bool, error) {
	pos := skipSpace(data, l.Pos)
	switch c := peek(data, pos); {
	case c == ']':
		return wire.List{Pos: pos + 1}, false, nil
	case l.Left == 0:
		return wire.List{Pos: pos, Left: 1}, true, nil
	case c == ',':
		return wire.List{Pos: skipSpace(data, pos+1), Left: 1}, true, nil
	}
	return l, false, expected(data, pos, "a comma or ]")
}

func (s jsonSyntax) walk(data []byte, pos int, n *node, depth int) (end int, err error) {
	var ignored value
	v := &ignored
	if n != nil {
		v = &n.found
		if len(n.children) > 0 {
			n.forget()
		}
	}
	switch c := peek(data, pos); {
	case c != '{' && c != '[':
		return scanScalar(data, pos, v)
	case depth >= wire.MaxDepth:
		return 0, fmt.Errorf("invalid JSON: %w", wire.TooDeep(pos))
	case c == '{':
		end, err = s.object(data, pos, n, depth+1)
	default:
		end, err = s.array(data, pos, n, depth+1)
	}
	v.kind, v.start, v.end = nested, pos, end
	return end, err
}

func (s jsonSyntax) array(data []byte, pos int, n *node, depth int) (int, error) {
	list := wire.List{Pos: pos + 1}
	for i := 0; ; i++ {
		var more bool
		var err error
		if list, more, err = s.next(data, list); !more {
			return list.Pos, err
		}
		if list.Pos, err = s.walk(data, list.Pos, n.element(i), depth); err != nil {
			return 0, err
		}
	}
}

func (s jsonSyntax) object(data []byte, pos int, n *node, depth int) (_ int, err error) {
	if pos = skipSpace(data, pos+1); peek(data, pos) == '}' {
		return pos + 1, nil
	}
	for i := 0; ; i++ {
		var exact, loose *node
		if n != nil && i < len(n.order) && n.order[i].startsAt(data, pos) {
			known := &n.order[i]
			pos, exact, loose = pos+known.size, known.exact, known.loose
		} else if pos, exact, loose, err = readKey(data, pos, n, i); err != nil {
			return 0, err
		}
		if exact == nil {
			exact, loose = loose, nil
		}
		if pos, err = s.walk(data, skipSpace(data, pos), exact, depth); err != nil {
			return 0, err
		}
		if loose != nil {
			loose.found = exact.found
		}
		switch pos = skipSpace(data, pos); peek(data, pos) {
		case ',':
			pos = skipSpace(data, pos+1)
		case '}':
			return pos + 1, nil
		default:
			return 0, expected(data, pos, "a comma or }")
		}
	}
}

// readKey reads the i-th key of an object at n, and its colon, and remembers them.
func readKey(data []byte, pos int, n *node, i int) (next int, exact, loose *node, err error) {
	if c := peek(data, pos); c != '"' && c != '\'' {
		return 0, nil, nil, expected(data, pos, "a quoted key")
	}
	end, kind, err := scanString(data, pos)
	if err != nil {
		return 0, nil, nil, err
	}
	if next = skipSpace(data, end); peek(data, next) != ':' {
		return 0, nil, nil, expected(data, next, "a colon")
	}
	if n != nil {
		key := data[pos+1 : end-1]
		if kind == escaped {
			var room [64]byte
			key = unescape(room[:0], key)
		}
		exact, loose = n.field(key)
		n.remember(i, knownKey{size: next + 1 - pos, exact: exact, loose: loose}, data[pos:next+1])
	}
	return next + 1, exact, loose, nil
}

// knownKey is a key as it was last spelled, from its quote to its colon, and the
// nodes that it led to. Devices repeat their keys in order, so one comparison
// usually replaces both checking a key and looking it up.
type knownKey struct {
	spelling     [32]byte
	size         int
	exact, loose *node
}

const maxKnownKeys = 64

func (n *node) remember(i int, k knownKey, spelling []byte) {
	if copy(k.spelling[:], spelling) < k.size {
		k = knownKey{}
	}
	if i < len(n.order) {
		n.order[i] = k
	} else if i < maxKnownKeys {
		n.order = append(n.order, k)
	}
}

func (k *knownKey) startsAt(data []byte, pos int) bool {
	return k.size > 0 && k.size <= len(data)-pos && string(data[pos:pos+k.size]) == string(k.spelling[:k.size])
}

// peek returns the byte at pos, or 0, which no token starts with, at the end.
func peek(data []byte, pos int) byte {
	if uint(pos) < uint(len(data)) {
		return data[pos]
	}
	return 0
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(data []byte, pos int) int {
	for uint(pos) < uint(len(data)) && isSpace(data[pos]) {
		pos++
	}
	return pos
}

func expected(data []byte, pos int, what string) error { return expectedIn("JSON", data, pos, what) }

func expectedIn(format string, data []byte, pos int, what string) error {
	if pos >= len(data) {
		return fmt.Errorf("invalid %s: the message ends at byte %d, where %s should be", format, len(data), what)
	}
	return fmt.Errorf("invalid %s: expected %s but found %q at byte %d", format, what, data[pos:min(pos+12, len(data))], pos)
}
