package tablefile

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

const maxJSONDepth = 32

// node is a JSON value. An object has a key for each of its items.
type node struct {
	cell
	*members
}

type members struct {
	isObject bool
	keys     []cell
	items    []node
}

func (s *sheet) readJSON(text string) error {
	rows, err := parseJSON(text)
	if err != nil {
		return err
	}
	if len(rows) == 1 {
		if rows, err = s.unwrap(rows[0]); err != nil {
			return err
		}
	}
	for _, r := range rows {
		if r.members == nil || r.isObject != rows[0].isObject {
			return faultAt(r.line, "the rows must all be JSON objects, or all be arrays")
		}
	}
	switch {
	case len(rows) == 0:
		return errNoRows
	case rows[0].isObject:
		return s.readObjects(rows)
	}
	return s.readGrid(rows)
}

func (s *sheet) readGrid(rows []node) error {
	grid := func(yield func([]cell, error) bool) {
		for _, r := range rows {
			if r.members == nil {
				if !yield(nil, faultAt(r.line, "the rows must all be JSON objects, or all be arrays")) {
					return
				}
			} else if fields := r.cells(); filled(fields) > 0 && !yield(fields, nil) {
				return
			}
		}
	}
	return s.readRows(s.survey(grid), grid)
}

func (m *members) cells() []cell {
	fields := make([]cell, len(m.items))
	for i, item := range m.items {
		fields[i] = item.cell
	}
	return fields
}

// unwrap returns the rows of a file that is one value: an array, an object around one, or a single row.
func (s *sheet) unwrap(n node) ([]node, error) {
	if n.members != nil && !n.isObject {
		return n.items, nil
	}
	if n.members == nil || s.score(n.keys) == len(s.cells) && !slices.ContainsFunc(n.items, s.holdsRows) {
		return []node{n}, nil
	}
	lists := s.rowLists(n)
	switch {
	case len(lists) > 1:
		return nil, faultAt(lists[1].line, "a second array of rows starts here, and the first is on line %d; keep one", lists[0].line)
	case len(lists) == 1:
		return lists[0].items, nil
	case len(n.items) == 1 && n.items[0].members != nil && !n.items[0].isObject && s.score(n.keys) == 0:
		return n.items[0].items, nil
	}
	return []node{n}, nil
}

func (s *sheet) holdsRows(n node) bool {
	return n.members != nil && !n.isObject && len(n.items) > 0 && n.items[0].members != nil && s.score(n.items[0].keys) > 0
}

func (s *sheet) rowLists(object node) []node {
	var lists []node
	for _, item := range object.items {
		if s.holdsRows(item) {
			lists = append(lists, item)
		} else if item.members != nil && item.isObject {
			lists = append(lists, s.rowLists(item)...)
		}
	}
	return lists
}

func (s *sheet) readObjects(rows []node) error {
	headings, found := map[string]heading{}, make([]bool, len(s.cells))
	remembered := func(key string) heading {
		h, ok := headings[key]
		if !ok {
			h = s.heading(key)
			headings[key] = h
		}
		return h
	}
	for _, r := range rows {
		if len(r.items) == 0 {
			continue
		}
		places, err := s.locate(r.keys, remembered)
		if err == nil {
			err = s.addRow(r.line)
		}
		if err != nil {
			return err
		}
		for column, place := range places {
			if place >= 0 {
				found[column] = true
				s.fill(column, r.items[place].cell)
			}
		}
	}
	return s.requireColumns(func(i int) bool { return found[i] }, rows[0].line, rows[0].keys)
}

type jsonParser struct {
	*json.Decoder
	text           string
	counted, nodes int
	line           int32
}

// parseJSON returns a text's top-level values.
func parseJSON(text string) ([]node, error) {
	text = standardize(text)
	p := jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	p.UseNumber()
	var values []node
	for strings.TrimSpace(text[p.InputOffset():]) != "" {
		n, err := p.value(0)
		if err != nil {
			return nil, err
		}
		values = append(values, n)
	}
	return values, nil
}

func (p *jsonParser) token() (json.Token, error) {
	t, err := p.Token()
	end := int(p.InputOffset())
	p.line, p.counted = p.line+int32(strings.Count(p.text[p.counted:end], "\n")), end
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, faultAt(p.line, "the JSON is cut short")
	case err != nil:
		return nil, faultAt(p.line, "this is not JSON: %v", err)
	}
	return t, nil
}

func (p *jsonParser) value(depth int) (node, error) {
	t, err := p.token()
	n := node{cell: cell{line: p.line, kind: jsonNull}}
	if p.nodes++; p.nodes > maxValues || depth > maxJSONDepth {
		return n, faultAt(p.line, "the JSON has more than %d values or %d levels", maxValues, maxJSONDepth)
	}
	switch t := t.(type) {
	case string:
		n.text, n.kind = t, jsonText
	case json.Number:
		n.text, n.kind = string(t), jsonNumber
	case bool:
		n.text, n.kind = strconv.FormatBool(t), jsonBool
	case json.Delim:
		n.text, n.kind, n.members = t.String()+"...", jsonNested, &members{isObject: t == '{'}
		err = p.members(n.members, depth)
	}
	return n, err
}

func (p *jsonParser) members(m *members, depth int) error {
	for p.More() {
		if m.isObject {
			t, err := p.token()
			if err != nil {
				return err
			}
			key, _ := t.(string) // The decoder allows nothing else here.
			m.keys = append(m.keys, cell{text: trim(key), line: p.line})
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		m.items = append(m.items, item)
	}
	_, err := p.token()
	return err
}

// standardize rewrites comments, trailing commas and Python's NaN and Infinity, and keeps the lines.
func standardize(text string) string {
	out, comma := make([]byte, 0, len(text)), -1
	for text != "" {
		size, with := 1, text[:1]
		switch c := text[0]; {
		case c == '"':
			size = stringLength(text)
			with = text[:size]
		case c == '#' || c == '/':
			if size = commentLength(text); size == 0 {
				return string(out) + text // The decoder will report it.
			}
			with = " " + strings.Repeat("\n", strings.Count(text[:size], "\n"))
		case strings.HasPrefix(text, "NaN"):
			size, with = len("NaN"), "null"
		case strings.HasPrefix(text, "Infinity"), strings.HasPrefix(text, "-Infinity"):
			size = strings.IndexByte(text, 'y') + 1
			with = `"` + text[:size] + `"`
		case (c == ']' || c == '}') && comma >= 0:
			out[comma] = ' '
		}
		if with == "," {
			comma = len(out)
		} else if with[0] > ' ' {
			comma = -1
		}
		out, text = append(out, with...), text[size:]
	}
	return string(out)
}

func stringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func commentLength(text string) int {
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		if end := strings.Index(body, "*/"); end >= 0 {
			return end + len("/**/")
		}
	} else if text[0] == '#' || strings.HasPrefix(text, "//") {
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	return 0
}
