package sparkplug

import (
	"errors"
	"fmt"
	"strings"
)

const namespace = "spBv1.0"

// The types of message that come from an edge node.
const (
	nodeBirth   = "NBIRTH"
	nodeData    = "NDATA"
	nodeDeath   = "NDEATH"
	deviceBirth = "DBIRTH"
	deviceData  = "DDATA"
	deviceDeath = "DDEATH"
)

// Node names an edge node.
type Node struct{ Group, ID string }

// Topic returns the node's topic for a type of message.
func (n Node) Topic(kind string) string { return namespace + "/" + n.Group + "/" + kind + "/" + n.ID }

func (n Node) String() string { return n.Group + "/" + n.ID }

// address is a topic taken apart. Its kind is empty for a command or a host's state.
type address struct {
	Node
	kind, device string
}

func parseTopic(topic string) (address, error) {
	var levels [6]string
	count := 0
	// An iterator would allocate, as this package is built without inlining.
	for more := true; more; count++ {
		levels[min(count, 5)], topic, more = strings.Cut(topic, "/")
	}
	a, wanted := address{Node{levels[1], levels[3]}, levels[2], levels[4]}, 4
	switch {
	case levels[0] == namespace && levels[1] == "STATE" && count == 3, levels[0] == "STATE" && count == 2:
		return address{}, nil
	case levels[0] != namespace || count < 4:
		return address{}, errors.New("a Sparkplug topic is spBv1.0/GROUP/TYPE/NODE, or that and /DEVICE")
	}
	switch a.kind {
	case "NCMD", "DCMD":
		return address{}, nil
	case nodeBirth, nodeData, nodeDeath:
	case deviceBirth, deviceData, deviceDeath:
		wanted = 5
	default:
		return address{}, fmt.Errorf("%.40q is not a type of Sparkplug message", a.kind)
	}
	if count != wanted {
		return address{}, fmt.Errorf("the topic of %s has %d levels, not %d", a.kind, wanted, count)
	}
	for i, level := range levels[:count] {
		if level == "" || len(level) > maxIDBytes {
			return address{}, fmt.Errorf("level %d of a Sparkplug topic must have 1 to %d bytes, not %d", i+1, maxIDBytes, len(level))
		}
	}
	return a, nil
}

// Companions returns the other topic filters to subscribe to, in order to read what a filter
// matches. It returns none if the filter can match no birth and no data.
func Companions(filter string) []string {
	levels := strings.Split(filter, "/")
	open := levels[len(levels)-1] == "#"
	if open {
		levels = levels[:len(levels)-1]
	}
	matches := func(count int, kinds ...string) bool {
		return (len(levels) == count || open && len(levels) < count) && allows(levels, 0, namespace) &&
			(allows(levels, 2, kinds[0]) || allows(levels, 2, kinds[1]))
	}
	ofNodes, ofDevices := matches(4, nodeBirth, nodeData), matches(5, deviceBirth, deviceData)
	if !ofNodes && !ofDevices {
		return nil
	}
	node, device := Node{levelOf(levels, 1), levelOf(levels, 3)}, levelOf(levels, 4)
	filters := []string{node.Topic(nodeBirth), node.Topic(nodeDeath)}
	if ofDevices {
		filters = append(filters, node.Topic(deviceBirth)+"/"+device, node.Topic(deviceDeath)+"/"+device)
	}
	if ofDevices && device == "+" && allows(levels, 2, deviceData) {
		filters = append(filters, node.Topic(nodeData)) // With these too, every seq is seen.
	}
	return filters
}

func levelOf(levels []string, i int) string {
	if i < len(levels) {
		return levels[i]
	}
	return "+"
}

func allows(levels []string, i int, name string) bool {
	level := levelOf(levels, i)
	return level == "+" || level == name
}
