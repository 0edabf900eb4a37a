package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const (
	defaultFile  = "etc/crocoedge/crocoedge.toml"
	maxFileBytes = 256 << 10
)

func (l *loader) readFile(s Sources) *Error {
	name := l.fileName(s)
	if name == "" {
		return nil
	}
	content, err := textfile.Read(name, maxFileBytes)
	if err != nil {
		return &Error{Place: Place{Source: name}, Message: "cannot read the configuration: " + cause(err)}
	}
	d := document{name: name, text: content, loader: l}
	if err := toml.Unmarshal(content, &d.values); err != nil {
		return d.syntaxError(err)
	}
	return d.walk()
}

func (l *loader) fileName(s Sources) string {
	if s.File != "" {
		return s.File
	}
	for _, pair := range slices.Backward(s.Environ) {
		if name, found := strings.CutPrefix(pair, fileVariable+"="); found && name != "" {
			return name
		}
	}
	name := filepath.Join(l.root, defaultFile)
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return name
}

// cause leaves out the operation and path, for a message that has the path already.
func cause(err error) string {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err.Error()
	}
	return err.Error()
}

// document is a TOML file. The decoder gives its values, and the syntax tree their places.
type document struct {
	*loader
	name   string
	text   []byte
	values map[string]any
}

func (d *document) syntaxError(err error) *Error {
	e := &Error{Place: Place{Source: d.name}, Message: strings.TrimPrefix(err.Error(), "toml: ")}
	located, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return e
	}
	e.Line, e.Column = located.Position()
	lines := strings.Split(string(d.text), "\n")
	line := lines[min(e.Line, len(lines))-1]
	e.Column = utf8.RuneCountInString(line[:min(e.Column-1, len(line))]) + 1
	_, value, assigns := strings.Cut(line, "=")
	switch value = strings.TrimSpace(value); {
	case strings.Contains(e.Message, "already"):
		e.Hint = "give each key and each [section] once"
	case !assigns:
		e.Hint = `a line is key = "value", [section] or # comment`
	case strings.Contains(value, `\`):
		e.Hint = "put text that has backslashes in 'single quotes'"
	default:
		e.Hint = `text, durations and sizes go in straight quotes, such as "30s"`
	}
	return e
}

func (d *document) walk() *Error {
	var parser unstable.Parser
	parser.Reset(d.text)
	var section []string
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			if err := d.assign(section, node); err != nil {
				return err
			}
			continue
		}
		var start int
		section, start, _ = keyOf(nil, node)
		if node.Kind == unstable.ArrayTable {
			return &Error{Place: d.place(start), Message: "no section is a list", Hint: "use single brackets, as in [mqtt] or [outputs.cloud]"}
		}
	}
	return nil
}

func (d *document) assign(section []string, node *unstable.Node) *Error {
	parts, start, end := keyOf(section, node)
	name := strings.Join(parts, ".")
	if node.Value().Kind == unstable.InlineTable && d.isSection(name) {
		for members := node.Value().Children(); members.Next(); {
			if err := d.assign(parts, members.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	var value any = d.values
	for _, part := range parts {
		table, _ := value.(map[string]any)
		value = table[part]
	}
	valueStart := len(d.text) - len(bytes.TrimLeft(d.text[end:], " \t="))
	return d.apply(setting{name: name, value: value, at: d.place(valueStart), keyAt: d.place(start), dir: filepath.Dir(d.name)})
}

// keyOf returns a node's whole key, and the offsets of the part of it that the node spells.
func keyOf(section []string, node *unstable.Node) (parts []string, start, end int) {
	parts = slices.Clone(section)
	for it := node.Key(); it.Next(); {
		part := it.Node()
		if len(parts) == len(section) {
			start = int(part.Raw.Offset)
		}
		parts, end = append(parts, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return parts, start, end
}

func (d *document) place(offset int) Place {
	before := d.text[:offset]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return Place{Source: d.name, Line: bytes.Count(before, []byte("\n")) + 1, Column: utf8.RuneCount(line) + 1}
}
