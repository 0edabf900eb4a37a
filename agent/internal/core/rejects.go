package core

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	maxRejects      = 20
	maxShownPayload = 120
	maxShownText    = 400
)

// reject counts a message that a stream cannot read, and keeps it among the latest.
func (c *Core) reject(s *source, m *mqtt.Message, cause error) {
	s.counts.rejected++
	c.keepReject(s, m.Topic, cause.Error(), m.Payload)
	c.warn("message rejected", s.def.Name, func() []any {
		return []any{"stream", s.def.Name, "topic", shorten(m.Topic), "cause", shorten(cause.Error())}
	})
}

func (c *Core) keepReject(s *source, topic, cause string, payload []byte) {
	quoted := strconv.Quote(string(payload[:min(len(payload), maxShownPayload)]))
	in := &c.intake
	in.rejects = append(slices.Delete(in.rejects, 0, max(0, len(in.rejects)+1-maxRejects)), report.Reject{
		At:      time.UnixMicro(c.now.Wall).UTC(),
		Stream:  s.def.Name,
		Topic:   shorten(topic),
		Cause:   shorten(cause),
		Payload: strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`),
	})
	in.rejectsChanged = true
}

// noteFaults counts and logs what a decoder found wrong in its last message.
func (c *Core) noteFaults(s *source, d *decoder, topic string, notes payload.Notes) {
	s.counts.badValues += int64(notes.BadValues)
	s.counts.badTimes += int64(notes.BadTimes)
	if notes.FalseSummary {
		c.distrust(s, topic, d.Problem())
	}
	if notes.BadValues+notes.BadTimes > 0 {
		c.warn("value replaced", s.def.Name, func() []any {
			return []any{"stream", s.def.Name, "topic", shorten(topic), "cause", shorten(d.Problem())}
		})
	}
	if d.fault != "" {
		s.counts.badValues++
		c.warn("row dropped, as WHERE failed on it", s.def.Name, func() []any {
			return []any{"stream", s.def.Name, "topic", shorten(topic), "cause", shorten(d.fault)}
		})
	}
}

func shorten(text string) string {
	if len(text) <= maxShownText {
		return text
	}
	return strings.ToValidUTF8(text[:maxShownText], "") + "…"
}
