// Package fleet holds what parents and children say to each other, and what a parent makes of it.
// docs/fleet.md describes the topics and the messages.
package fleet

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
)

// Format is the version of every message.
const Format = 1

// Prefix starts every topic.
const Prefix = "crocoedge/fleet/"

// Limits on what is taken from another gateway.
const (
	maxJSONBytes = 512 << 10
	maxNameBytes = 256
	maxIDBytes   = 32
	maxDepth     = 32
	maxViews     = 16
)

// RequestsTopic is where a parent retains its Requests.
func RequestsTopic(parent string) string { return Prefix + alert.TopicLevel(parent) + "/views" }

// ChildrenPrefix, followed by a child's name, is where that child sends its States and Reports.
func ChildrenPrefix(parent string) string { return Prefix + alert.TopicLevel(parent) + "/from/" }

// Requests is what a parent wants.
type Requests struct {
	Format int    `json:"format"`
	Store  string `json:"store"`
	// Path lists the stores from the root down to the parent, so that a loop is noticed.
	Path  []string  `json:"path"`
	Views []Request `json:"views"`
}

// Request is one view.
type Request struct {
	ID  string `json:"id"`
	SQL string `json:"sql"`
	// Resend asks each store that it names to send all its states, once for each number.
	Resend map[string]int64 `json:"resend,omitempty"`
}

// ParseRequests takes an empty payload, which is how a retained message is withdrawn, as no views.
func ParseRequests(payload []byte) (r Requests, err error) {
	if len(payload) == 0 {
		return r, nil
	}
	if err := parseJSON(payload, &r, &r.Format); err != nil {
		return Requests{}, err
	}
	if len(r.Views) > maxViews || len(r.Path) > maxDepth {
		return Requests{}, fmt.Errorf("it has more than %d views, or comes down more than %d levels", maxViews, maxDepth)
	}
	for _, view := range r.Views {
		if !isID(view.ID) {
			return Requests{}, fmt.Errorf("%.40q is not the id of a view", view.ID)
		}
	}
	return r, nil
}

func parseJSON(payload []byte, into any, format *int) error {
	if len(payload) > maxJSONBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(payload), maxJSONBytes)
	}
	if err := json.Unmarshal(payload, into); err != nil {
		return err
	}
	return checkFormat(*format)
}

func checkFormat(format int) error {
	if format != Format {
		return fmt.Errorf("it has format %d, and this release reads format %d", format, Format)
	}
	return nil
}

func isID(id string) bool {
	return id != "" && len(id) <= maxIDBytes && strings.Trim(id, "0123456789abcdef") == ""
}

// Report is a child's sign of life.
type Report struct {
	Format  int                   `json:"format"`
	Store   string                `json:"store"`
	Version int64                 `json:"version"`
	Views   map[string]ViewReport `json:"views"`
}

// ViewReport has the Number of the last States of a view, or says why the child refuses it.
type ViewReport struct {
	Sent  int64  `json:"sent,omitempty"`
	Error string `json:"error,omitempty"`
}

// IsReport tells a Report from States.
func IsReport(payload []byte) bool { return len(payload) > 0 && payload[0] == '{' }

// ParseReport reads a Report.
func ParseReport(payload []byte) (r Report, err error) {
	if err = parseJSON(payload, &r, &r.Format); err == nil && !isID(r.Store) {
		err = errors.New("it names no store")
	}
	return r, err
}

// States is the whole partial state of some of a view's groups on one child.
type States struct {
	Store, View string
	// Version rises with each message of a store, and Number by one with each of a view.
	Version, Number int64
	// Since is 0 unless the child is sending all its groups. It is then the Version of the first such message, and Last marks the last.
	Since int64
	Last  bool
	// Gone has the keys of groups that are no more, and Rows the keys and states of others.
	Gone, Rows [][]row.Value
}

// Encode gives: format | store | view | version | number | since | last | gone rows | rows.
func (s *States) Encode() []byte {
	to := row.AppendString(row.AppendString([]byte{Format}, s.Store), s.View)
	for _, n := range []int64{s.Version, s.Number, s.Since, row.BoolValue(s.Last).I} {
		to = binary.AppendVarint(to, n)
	}
	for _, rows := range [][][]row.Value{s.Gone, s.Rows} {
		to = binary.AppendUvarint(to, uint64(len(rows)))
		for _, values := range rows {
			to = row.AppendValues(to, values)
		}
	}
	return to
}

// MaxRows and MaxValues bound a message's rows and their width, and with them the memory that reading it takes.
const (
	MaxRows   = 512
	maxValues = 128
)

// ParseStates reads what Encode wrote.
func ParseStates(payload []byte) (*States, error) {
	r := row.Reader{Rest: payload}
	if err := checkFormat(int(r.Byte())); err != nil {
		return nil, err
	}
	s := &States{Store: r.Text(), View: r.Text(), Version: r.Varint(), Number: r.Varint(), Since: r.Varint(), Last: r.Varint() != 0}
	for _, rows := range []*[][]row.Value{&s.Gone, &s.Rows} {
		for range r.Count() {
			width := r.Count()
			if width > maxValues || len(*rows) == MaxRows {
				return nil, fmt.Errorf("it has more than %d rows or %d columns", MaxRows, maxValues)
			}
			values := make([]row.Value, width)
			for i := range values {
				values[i] = r.Value()
			}
			*rows = append(*rows, values)
		}
	}
	if r.Err != nil || len(r.Rest) > 0 || !isID(s.Store) || !isID(s.View) || s.Since > s.Version {
		return nil, errors.New("it is cut short or damaged")
	}
	return s, nil
}

// CheckName refuses a child's name that is too long to keep.
func CheckName(name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("the child's name has more than %d bytes", maxNameBytes)
	}
	return nil
}
