package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/internal/capture"
	"github.com/crocoedge/crocoedge/internal/infer"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/mqtt"
)

// Traffic says which messages Infer looks at.
type Traffic struct {
	// Topic is a filter. It is needed unless there is an Input.
	Topic string
	// Input, if set, is a capture to read in place of watching the broker. Errors call it Name.
	Input io.Reader
	Name  string
	// For and Count, unless 0, end the watching. Count also ends the reading of a capture.
	For   time.Duration
	Count int64
	// Starter asks for a schema to begin with: without the housekeeping topics of Zigbee2MQTT and Tasmota, and with a view and alerts.
	Starter bool
	// Progress, if set, is called after messages have come.
	Progress func(messages int64, topics int)
}

// Inferred is a proposed schema.
type Inferred struct {
	// SQL has a commented CREATE STREAM for each kind of topic.
	SQL      string
	Streams  int
	Messages int64
	// View and Alerts name what a Starter declares.
	View   string
	Alerts []string
}

// Infer proposes streams for some traffic. When ctx ends, it does so from what it has seen.
// It watches in a clean session of its own, and touches neither a store nor an agent's session.
func Infer(ctx context.Context, o Options, in Traffic) (*Inferred, error) {
	s, err := load(o)
	if err != nil {
		return nil, err
	}
	if in.Topic != "" || in.Input == nil {
		if err := mqtt.CheckFilter(in.Topic); err != nil {
			return nil, invalidError{err}
		}
	}
	sample := &sample{Traffic: in, setup: s, survey: infer.New(in.Topic)}
	if in.Starter {
		sample.survey = infer.NewStarter(in.Topic)
	}
	if in.Input != nil {
		err = sample.read(ctx)
	} else {
		err = sample.watch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if sample.oversize > 0 {
		s.log.Warn("messages over mqtt.max_message_size were left out", "messages", sample.oversize)
	}
	out := &Inferred{Messages: sample.messages}
	if in.Starter {
		starter := sample.survey.Starter()
		out.SQL, out.Streams, out.View, out.Alerts = starter.SQL, starter.Streams, starter.View, starter.Alerts
	} else {
		out.SQL, out.Streams = sample.survey.SQL()
	}
	return out, nil
}

// sample is an Infer in progress.
type sample struct {
	Traffic
	*setup
	survey             *infer.Survey
	messages, oversize int64
}

func (s *sample) isFull() bool { return s.Count > 0 && s.messages >= s.Count }

func (s *sample) add(m payload.Message, oversize int) {
	if s.isFull() || s.Topic != "" && !mqtt.Match(s.Topic, m.Topic) {
		return
	}
	s.messages, s.oversize = s.messages+1, s.oversize+int64(min(oversize, 1))
	if s.survey.Add(m); s.Progress != nil {
		s.Progress(s.messages, s.survey.Topics())
	}
}

func (s *sample) read(ctx context.Context) error {
	feed, err := replay.NewFeed(capture.NewReader(s.Input, s.Name, int(s.config.MQTT.MaxMessageSize)), s.log)
	if err != nil {
		return err
	}
	return feed.Each(func(m *capture.Message) bool {
		s.add(payload.Message{Topic: m.Topic, Payload: m.Payload, Arrival: m.Arrival}, m.Oversize)
		return !s.isFull() && ctx.Err() == nil
	})
}

// watch gives up at once on a broker that it has never reached, and waits for one that goes away.
func (s *sample) watch(ctx context.Context) error {
	broker := s.brokerConfig()
	// The id fits the 23 bytes that every broker must take.
	broker.Visitor, broker.ClientID, broker.Filters, broker.Log = true, "crocoinfer"+rand.Text()[:12], []string{s.Topic}, nil
	link, err := mqtt.Open(broker)
	if err != nil {
		return invalidError{err}
	}
	defer link.Close()
	if s.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.For)
		defer cancel()
	}
	var reached bool
	for !s.isFull() && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-link.Ready():
		}
		intake := link.Take()
		if intake.Subscribed && !reached {
			reached = true
			s.log.Info("watching", "broker", link.Addr(), "topic", s.Topic)
		}
		for _, m := range intake.Messages {
			s.add(payload.Message{Topic: m.Topic, Payload: m.Payload, Arrival: time.Now().UnixMicro()}, m.Oversize)
		}
		if link.Ack(); !reached && s.messages == 0 && (intake.Err != nil || ctx.Err() != nil) {
			return fmt.Errorf("cannot watch %s: %w\nSet mqtt.broker to the broker that the devices use; an embedded one runs only while the agent does",
				link.Addr(), cmp.Or(intake.Err, errors.New("no answer")))
		}
	}
	return nil
}
