package tablefile

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

const maxHeadings = 4096

// flowJSON reads JSON Lines of any length, or one document that fits in memory.
func (s *sheet) flowJSON(text string, b *blocks) error {
	headings := map[string]heading{}
	if !isLines(text) {
		return s.flowDocument(text, b, headings)
	}
	for line := int32(1); ; {
		for each := range strings.Lines(text) {
			values, err := parseJSON(strings.TrimRight(each, ", \t\n"))
			if f, ok := errors.AsType[*fault](err); ok {
				f.line = line
				err = s.tolerate(f)
			}
			for i := 0; err == nil && i < len(values); i++ {
				err = s.flowMessage(values[i], line, headings)
			}
			if line++; err != nil {
				return err
			}
		}
		var err error
		if text, err = b.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// isLines reports whether a whole object stands at the start of a line, and the text does not open a document round it.
func isLines(text string) bool {
	whole := false
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, ", \t\n"); strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") {
			whole = true
		} else if line = trim(line); !whole && (strings.HasPrefix(line, "[") || strings.HasSuffix(line, "[") || strings.HasSuffix(line, "{")) {
			return false
		}
	}
	return whole
}

func (s *sheet) flowDocument(text string, b *blocks, headings map[string]heading) error {
	parts := []string{text}
	for size := len(text); ; {
		more, err := b.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if parts, size = append(parts, more), size+len(more); size > maxBytes {
			return faultAt(1, "a JSON document may have %d MiB; write it as a row a line, as jq -c '.[]' does", maxBytes>>20)
		}
	}
	values, err := parseJSON(strings.Join(parts, ""))
	if err == nil && len(values) == 1 && values[0].members != nil && !values[0].isObject {
		if values = values[0].items; len(values) > 0 && values[0].members != nil && !values[0].isObject {
			return s.readGrid(values)
		}
	}
	for i := 0; err == nil && i < len(values); i++ {
		err = s.flowMessage(values[i], 0, headings)
	}
	return err
}

// flowMessage takes an object as a row or, if it has an array of objects that name columns, as a row for each.
// line is that of all its cells, or 0 if they know their own.
func (s *sheet) flowMessage(n node, line int32, headings map[string]heading) error {
	if n.members == nil || !n.isObject {
		return s.tolerate(faultAt(max(line, n.line), "a row must be a JSON object"))
	}
	var root flat
	root.add(n, "")
	lists := s.rowLists(n)
	// A column may read from such an array by its path, as '$.gateways[0].rssi' does.
	if len(lists) == 0 || slices.ContainsFunc(root.keys, func(key cell) bool { return strings.Contains(key.text, "[0].") && s.heading(key.text).rank > 0 }) {
		return s.flowObject(root, max(line, n.line), line > 0, headings)
	}
	if len(lists) > 1 {
		return s.tolerate(faultAt(max(line, lists[1].line), "there are two arrays of rows; keep one"))
	}
	for _, item := range lists[0].items {
		var each flat
		each.add(item, "")
		for i, key := range root.keys {
			if !strings.Contains(key.text, "[") && !slices.ContainsFunc(each.keys, func(own cell) bool { return own.text == key.text }) && root.values[i].members == nil {
				each.keys, each.values = append(each.keys, key), append(each.values, root.values[i])
			}
		}
		if err := s.flowObject(each, max(line, item.line), line > 0, headings); err != nil {
			return err
		}
	}
	return nil
}

func (s *sheet) flowObject(f flat, line int32, oneLine bool, headings map[string]heading) error {
	if len(f.keys) == 0 {
		return nil
	}
	places, err := s.locate(f.keys, func(key string) heading {
		h, known := headings[key]
		if !known {
			if h = s.heading(key); len(headings) < maxHeadings {
				headings[strings.Clone(key)] = h
			}
		}
		return h
	})
	if err != nil {
		return s.tolerate(faultAt(line, "%v", err))
	}
	if err := s.addRow(line); err != nil {
		return err
	}
	for column, place := range places {
		if place < 0 {
			continue
		}
		c := f.values[place].cell
		if oneLine {
			c.line = line
		}
		if c.kind == jsonNested && s.table.Columns[column].Type == row.Text {
			c.text, c.kind = string(f.values[place].appendJSON(nil)), jsonText
		}
		s.fill(column, c)
	}
	return s.handOn()
}

// flat lists everything in an object under its path, such as a.b[0].
type flat struct {
	keys   []cell
	values []node
}

func (f *flat) add(n node, path string) {
	if n.members == nil {
		return
	}
	for i, item := range n.items {
		var name string
		if n.isObject {
			name = strings.TrimPrefix(path+"."+n.keys[i].text, ".")
		} else {
			name = path + "[" + strconv.Itoa(i) + "]"
		}
		f.keys, f.values = append(f.keys, cell{text: name}), append(f.values, item)
		f.add(item, name)
	}
}

func (n node) appendJSON(to []byte) []byte {
	switch {
	case n.kind == jsonNull:
		return append(to, "null"...)
	case n.kind == jsonNumber, n.kind == jsonBool:
		return append(to, n.text...)
	case n.members == nil:
		return row.AppendJSONString(to, n.text)
	}
	to = append(to, n.text[0])
	for i, item := range n.items {
		if i > 0 {
			to = append(to, ',')
		}
		if n.isObject {
			to = append(row.AppendJSONString(to, n.keys[i].text), ':')
		}
		to = item.appendJSON(to)
	}
	if n.isObject {
		return append(to, '}')
	}
	return append(to, ']')
}
