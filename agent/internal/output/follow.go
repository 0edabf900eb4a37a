package output

import "github.com/crocoedge/crocoedge/mqtt"

// maxFollowedBytes bounds a message on a topic that a courier follows.
const maxFollowedBytes = 1 << 20

// Follow hands hear the value that a broker retains at a topic, whenever the link is up. It must come before Run.
func (c *Courier) Follow(topic string, hear func(*mqtt.Message, error)) {
	if b, ok := c.carrier.(broker); ok {
		b.Follow(topic, maxFollowedBytes, hear)
	}
}
