package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Print writes the status. A password in a URL is masked.
func (s *Status) Print(w io.Writer, f Format, now time.Time) error {
	shown := s.shown()
	return printRecord(w, f, shown, func(out *bufio.Writer) { page{out, now}.status(shown) })
}

// Print writes the reading.
func (p Power) Print(w io.Writer, f Format) error {
	return printRecord(w, f, p, func(out *bufio.Writer) { page{out: out}.power(p) })
}

// shown returns a copy with times in UTC, no nil map or list, and no password.
func (s Status) shown() Status {
	s.Streams, s.Views, s.Alerts, s.Outputs = copyOf(s.Streams), copyOf(s.Views), copyOf(s.Alerts), copyOf(s.Outputs)
	s.Tables, s.Constraints = copyOf(s.Tables), copyOf(s.Constraints)
	s.Store.Lost, s.Rejects = append([]string{}, s.Store.Lost...), append([]Reject{}, s.Rejects...)
	for name, stream := range s.Streams {
		stream.LastMessage = inUTC(stream.LastMessage)
		s.Streams[name] = stream
	}
	for name, view := range s.Views {
		view.LastRefresh = inUTC(view.LastRefresh)
		s.Views[name] = view
	}
	for name, constraint := range s.Constraints {
		constraint.LastViolation = inUTC(constraint.LastViolation)
		s.Constraints[name] = constraint
	}
	for i := range s.Rejects {
		s.Rejects[i].At = s.Rejects[i].At.UTC()
	}
	s.Broker.URL, s.Upstream.URL = masked(s.Broker.URL), masked(s.Upstream.URL)
	return s
}

func copyOf[V any](m map[string]V) map[string]V { return maps.Collect(maps.All(m)) }

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

func masked(address string) string {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		return u.Redacted()
	}
	return address
}

// printRecord makes CSV from the JSON, so the two always hold the same keys.
func printRecord(w io.Writer, f Format, record any, table func(*bufio.Writer)) error {
	out := bufio.NewWriter(w)
	switch f {
	case Table:
		table(out)
	case JSON:
		if err := encode(out, record); err != nil {
			return err
		}
	case CSV:
		var encoded bytes.Buffer
		if err := encode(&encoded, record); err != nil {
			return err
		}
		decoder := json.NewDecoder(&encoded)
		decoder.UseNumber()
		var tree any
		if err := decoder.Decode(&tree); err != nil {
			return err
		}
		fmt.Fprintln(out, "key,value")
		printLeaves(out, "", tree)
	default:
		return unknownFormat(f)
	}
	return out.Flush()
}

func encode(w io.Writer, record any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(record)
}

// printLeaves writes a row for each value. The path that leads to it has a dot before each part.
func printLeaves(out *bufio.Writer, path string, node any) {
	var value []byte
	switch node := node.(type) {
	case map[string]any:
		for name, child := range sorted(node) {
			printLeaves(out, path+"."+name, child)
		}
		return
	case []any:
		for i, child := range node {
			printLeaves(out, path+"."+strconv.Itoa(i), child)
		}
		return
	case string:
		value = appendCSV(nil, node)
	case json.Number, bool:
		value = fmt.Append(nil, node)
	}
	fmt.Fprintf(out, "%s,%s\n", appendCSV(nil, path[1:]), value)
}

func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if !yield(name, m[name]) {
				return
			}
		}
	}
}
