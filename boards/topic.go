package boards

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/boards/internal/curve"
	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/mqtt"
)

// Topic turns the messages of an mqtt: source into readings. It does no I/O and reads no clock.
type Topic struct {
	Filter string

	gauge *curve.Gauge
	heard bool
	last  uint32
}

// OpenTopic returns nil unless the source is a topic. OpenBattery checks the settings.
func OpenTopic(c *config.Config) *Topic {
	filter, isTopic := strings.CutPrefix(c.Power.Source, "mqtt:")
	if !isTopic {
		return nil
	}
	gauge, _ := newGauge(c, c.Supply.StaleAfter)
	return &Topic{Filter: filter, gauge: gauge}
}

// Hear reads a message. It is no news if the broker only replays the last one, as it does at each reconnection.
func (t *Topic) Hear(m *mqtt.Message, now time.Duration) (o Outcome, news bool) {
	sum := crc32.ChecksumIEEE(m.Payload)
	if m.Retained && t.heard && sum == t.last {
		return o, false
	}
	t.heard, t.last = true, sum
	if o.Reading, o.Err = text.Parse(m.Payload); m.Oversize > 0 {
		o.Err = fmt.Errorf("it has %d bytes", m.Oversize)
	} else if o.Err == nil {
		o.Reading.Unconfirmed = m.Retained
		o.Reading, o.Err = t.gauge.Estimate(o.Reading, now)
	}
	if o.Err != nil {
		o.Err = fmt.Errorf("the battery message on %.100q: %w", m.Topic, o.Err)
	}
	return o, true
}
