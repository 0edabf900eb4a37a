package alert

import (
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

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
