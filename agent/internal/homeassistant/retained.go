package homeassistant

import (
	"bytes"
	"slices"
)

// Retained holds the latest payload of each topic, and which of them the broker lacks.
type Retained struct {
	byTopic     map[string]*message
	all, unsent []*message
}

type message struct {
	topic   string
	payload []byte
	unsent  bool
}

// Set takes what has changed of an entity. Its config goes first.
func (r *Retained) Set(e Entity) {
	r.set(e.ConfigTopic, e.Config)
	if e.Attributes != nil {
		r.set(AttributesTopic(e.StateTopic), e.Attributes)
	}
	r.set(e.StateTopic, e.State)
}

func (r *Retained) set(topic string, payload []byte) {
	m := r.byTopic[topic]
	if m == nil {
		if r.byTopic == nil {
			r.byTopic = map[string]*message{}
		}
		m = &message{topic: topic}
		r.byTopic[topic], r.all = m, append(r.all, m)
	}
	if !bytes.Equal(m.payload, payload) {
		m.payload = payload
		r.queue(m)
	}
}

func (r *Retained) queue(m *message) {
	if !m.unsent {
		m.unsent, r.unsent = true, append(r.unsent, m)
	}
}

// Forget drops a topic, sent or not.
func (r *Retained) Forget(topic string) {
	if m := r.byTopic[topic]; m != nil {
		delete(r.byTopic, topic)
		isGone := func(other *message) bool { return other == m }
		r.all, r.unsent = slices.DeleteFunc(r.all, isGone), slices.DeleteFunc(r.unsent, isGone)
	}
}

// Again marks everything as unsent.
func (r *Retained) Again() {
	for _, m := range r.all {
		r.queue(m)
	}
}

// Send offers each unsent message to send, until it returns false.
func (r *Retained) Send(send func(topic string, payload []byte) bool) {
	for len(r.unsent) > 0 && send(r.unsent[0].topic, r.unsent[0].payload) {
		r.unsent[0].unsent, r.unsent = false, r.unsent[1:]
	}
}
