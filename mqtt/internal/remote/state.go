package remote

import "github.com/crocoedge/crocoedge/mqtt/internal/wire"

// What a client retains at its state topic.
const (
	Online  = "online"
	Offline = "offline"
	// Standby says that it hung up on purpose, and will connect when it has something to say.
	Standby = "standby"
)

// appendState encodes the publication of a state, if there is a topic for it.
func (o *Options) appendState(b []byte, state string) []byte {
	if o.StateTopic == "" {
		return b
	}
	var p wire.Publication
	p.ID, p.QoS, p.Topic, p.Payload, p.Retained = stateID, 1, o.StateTopic, []byte(state), true
	return p.Append(b)
}
