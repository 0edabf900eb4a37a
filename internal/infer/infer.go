// Package infer proposes a CREATE STREAM for each kind of topic in some traffic.
//
// A proposal is valid SQL whatever the devices sent, and its types take every value
// that was seen. Messages that are not in their topic's format are set aside,
// and a comment counts them. No message is kept, and memory is bounded: topics and
// fields past the limits are left out, which a comment says too.
package infer

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	maxTopics     = 5000
	maxTopicBytes = 1024
	maxShapes     = 200_000
	sparkplugRoot = "spBv1.0/"
)

// formats are those that a message may be taken for. The earlier wins a tie.
var formats = [...]string{asJSON: "json", asSenML: "senml", asCBOR: "cbor", asInflux: "influx", asText: "text", asCSV: "csv"}

const (
	asJSON = iota
	asSenML
	asCBOR
	asInflux
	asText
	asCSV
)

// Survey sums up the messages that it is shown.
type Survey struct {
	// filter holds the levels of what the user asked for. Its + stay wildcards.
	filter   []string
	explorer *payload.Explorer
	topics   map[string]*topic
	budget   budget

	sparkplug, leftOut int64

	starter bool
	// zigbeeBases are the first levels of Zigbee2MQTT's topics.
	zigbeeBases []string
}

// topic is what one topic's messages look like in each format that can read them.
type topic struct {
	levels           []string
	messages, blocks int64
	votes, read      [len(formats)]int64
	shapes           [len(formats)]*shape
}

// New returns an empty survey of the topics that filter, which may be "", selects.
func New(filter string) *Survey {
	return &Survey{filter: strings.Split(filter, "/"), explorer: payload.NewExplorer(), topics: map[string]*topic{}, budget: budget{left: maxShapes}}
}

// Topics counts the topics that have had a message with something in it.
func (s *Survey) Topics() int { return len(s.topics) + int(min(s.sparkplug, 1)) }

// Add takes note of a message. It passes over empty ones, and the agent's own unless they were asked for.
func (s *Survey) Add(m payload.Message) {
	if s.starter && s.isHousekeeping(m) {
		return
	}
	t := s.topics[m.Topic]
	switch {
	case len(m.Payload) == 0, strings.HasPrefix(m.Topic, "crocoedge/") && s.filter[0] != "crocoedge":
		return
	case strings.HasPrefix(m.Topic, sparkplugRoot):
		s.sparkplug++
		return
	case t != nil:
	case len(s.topics) == maxTopics || len(m.Topic) > maxTopicBytes || !canSubscribe(m.Topic):
		s.leftOut++
		return
	default:
		t = &topic{levels: strings.Split(m.Topic, "/")}
		s.topics[m.Topic] = t
	}
	t.messages++
	if format, ok := s.recognize(t, m); ok {
		t.votes[format]++
	}
}

// recognize records a message under each format that its topic may turn out to have, and returns the likeliest.
func (s *Survey) recognize(t *topic, m payload.Message) (format int, ok bool) {
	if payload.IsBlock(m.Payload) {
		t.blocks++
		s.try(t, asCBOR, m)
		_, ok = s.try(t, asJSON, m)
		return asJSON, ok
	}
	text := bytes.Trim(bytes.TrimPrefix(m.Payload, []byte("\ufeff")), " \t\r\n\x00")
	if len(text) == 0 {
		for format := range formats {
			s.try(t, format, m)
		}
		return 0, false
	}
	if m.Payload[0] >= 0x80 && !utf8.Valid(m.Payload) || bytes.ContainsFunc(text, isBinary) {
		if parts, ok := s.try(t, asCBOR, m); ok {
			return s.orSenML(t, asCBOR, parts[0], m), true
		}
		if bytes.ContainsFunc(text, isBinary) {
			return 0, false
		}
	}
	parts, isJSON := s.try(t, asJSON, m)
	s.try(t, asText, m)
	if isJSON && len(parts) > 0 && (parts[0].Form >= payload.Object || parts[0].Form == payload.String) {
		return s.orSenML(t, asJSON, parts[0], m), true
	}
	if text[0] == '{' || bytes.HasPrefix(text, []byte("[{")) {
		return 0, false
	}
	lines, isCSV := s.try(t, asCSV, m)
	if _, ok := s.try(t, asInflux, m); ok && t.shapes[asInflux].objects > 0 {
		return asInflux, true
	}
	if whole, _ := s.explorer.Explore("text", m); isCSV && len(whole) > 0 && whole[0].Fits == 1<<row.Text && isTable(lines) {
		return asCSV, true
	}
	return asText, true
}

func isBinary(r rune) bool { return r < ' ' && r != '\t' && r != '\r' && r != '\n' }

func (s *Survey) try(t *topic, format int, m payload.Message) ([]payload.Part, bool) {
	parts, err := s.explorer.Explore(formats[format], m)
	if err != nil {
		return nil, false
	}
	if t.read[format]++; t.shapes[format] == nil {
		t.shapes[format] = &shape{}
	}
	for i := range parts {
		t.shapes[format].add(&parts[i], m.Arrival, &s.budget)
	}
	return parts, true
}

// SenML's labels, by name and as CBOR numbers them.
var (
	senmlNames  = strings.Fields("n bn 0 -2")
	senmlValues = strings.Fields("v vs vb vd s 2 3 4 8 5")
	senmlLabels = slices.Concat(senmlNames, senmlValues, strings.Fields("u t ut bt bu bv bs bver 1 6 7 -3 -4 -5 -6 -1"))
)

// orSenML takes an array for a pack if it has a name and a value, and nothing but SenML's labels.
func (s *Survey) orSenML(t *topic, format int, top payload.Part, m payload.Message) int {
	var named, valued, foreign bool
	for _, record := range top.Parts {
		for _, field := range record.Parts {
			named = named || slices.Contains(senmlNames, field.Key) && field.Form == payload.String
			valued = valued || slices.Contains(senmlValues, field.Key)
			foreign = foreign || !slices.Contains(senmlLabels, field.Key)
		}
	}
	if top.Form == payload.Array && named && valued {
		if _, ok := s.try(t, asSenML, m); ok && !foreign {
			return asSenML
		}
	}
	return format
}

// isTable tells rows of readings from prose that has a comma in it.
func isTable(lines []payload.Part) bool {
	var typed, fields int
	for _, line := range lines {
		for _, field := range line.Parts {
			if fields++; field.Fits != 1<<row.Text {
				typed++
			}
		}
	}
	return fields > 1 && 3*typed >= fields
}

// format returns what most of the topic's messages were taken for. Plain words
// on a topic of JSON or the like are a device's error messages, and have no say.
func (t *topic) format() (format int, ok bool) {
	votes := t.votes[:]
	if slices.Max(votes[:asText]) > 0 && 10*slices.Max(votes[:asText]) >= t.messages {
		votes = votes[:asText]
	}
	most := slices.Max(votes)
	return slices.Index(votes, most), most > 0
}
