// Package capture reads and writes recorded MQTT traffic: JSON Lines as
// `mosquitto_sub -F %j` prints them, with tst, topic, payload or payload_hex,
// and optional retain and qos. It reads %J too. A bad line costs only itself,
// and memory is bounded by the payload limit. Times with no zone are UTC.
package capture

import "fmt"

// Message is one recorded message.
type Message struct {
	// Arrival is in microseconds since 1970 UTC.
	Arrival int64
	Topic   string
	Payload []byte
	Retain  bool
	// QoS0 is set only if the line says so.
	QoS0 bool
	// Oversize is the size of a payload that was over the limit and is left out, or 0.
	Oversize int
}

// LineError is a line that holds no message. Reading can go on after it.
type LineError struct {
	File  string
	Line  int64
	Cause string
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }
