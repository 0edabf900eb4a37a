package alert

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// maxLevelBytes keeps a device's long text from making a topic that the broker refuses.
const maxLevelBytes = 256

// PayloadPrefix is how every alert of a store begins, so that the agent can tell its own publications.
func PayloadPrefix(storeID string) string { return `{"id":"` + storeID + "-" }

// FillTopic returns a PUBLISH TO topic with values and the gateway's name in its placeholders.
func FillTopic(parts []catalog.TopicPart, values []row.Value, gateway string) string {
	var topic strings.Builder
	for _, part := range parts {
		switch {
		case part.Text != "":
			topic.WriteString(part.Text)
		case part.Gateway:
			writeLevel(&topic, gateway)
		default:
			writeLevel(&topic, values[part.Key].String())
		}
	}
	if topic.Len() == 0 {
		return "%00" // MQTT has no empty topic.
	}
	return topic.String()
}

// TopicLevel returns a value as it is spelled in a topic.
func TopicLevel(value string) string {
	var level strings.Builder
	writeLevel(&level, value)
	return level.String()
}

// writeLevel percent-encodes whatever would change a topic's meaning or make a broker hang up.
func writeLevel(topic *strings.Builder, value string) {
	for rest := value[:min(len(value), maxLevelBytes)]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		special := strings.ContainsRune("/+#%", r) || (r == '$' && topic.Len() == 0)
		if special || r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point) {
			for _, b := range []byte(rest[:size]) {
				fmt.Fprintf(topic, "%%%02X", b)
			}
		} else {
			topic.WriteRune(r)
		}
		rest = rest[size:]
	}
}

// Payload returns the JSON that announces a change, under the id that storeID and seq make.
func (a *Alert) Payload(c Change, gateway, storeID string, seq uint64) []byte {
	state := "resolved"
	if c.Firing {
		state = "firing"
	}
	out := fmt.Appendf(nil, `%s%d","gateway":`, PayloadPrefix(storeID), seq)
	out = row.AppendJSONString(out, gateway)
	out = row.AppendJSONString(append(out, `,"alert":`...), a.def.Name)
	out = row.AppendJSONString(append(out, `,"state":`...), state)
	out = a.appendObject(append(out, `,"key":`...), a.def.Per, c.Key)
	out = a.appendObject(append(out, `,"row":`...), a.shown, c.Row)
	out = row.AppendJSON(append(out, `,"at":`...), row.TimestampValue(c.At))
	return slices.Clip(append(out, '}'))
}

func (a *Alert) appendObject(out []byte, columns []int, values []row.Value) []byte {
	out = append(out, '{')
	for i, v := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = row.AppendJSONString(out, a.def.Columns[columns[i]].Name)
		out = row.AppendJSON(append(out, ':'), v)
	}
	return append(out, '}')
}
