// Package payload turns MQTT messages into rows. Whether a message is accepted,
// and how many rows it gives, never depends on which columns are asked for.
package payload

import "github.com/crocoedge/crocoedge/internal/row"

// Spec says how a stream's messages become rows.
type Spec struct {
	// Format is one of Formats. Blocks are recognised whatever it says.
	Format  string
	Columns []Column
	// Rows is the path of an array of rows, or "".
	Rows string
	// Timezone is the IANA zone of times that name none, or "" for UTC.
	Timezone     string
	DecimalComma bool
	// MaxAge is how old, in microseconds, an event time may be on arrival. 0 is no limit.
	MaxAge int64
	// RejectBadTime refuses a row whose event time would otherwise become the arrival time.
	// Summarize then leaves every column unknown if it cannot tell that no row is refused.
	RejectBadTime bool
	// Delimiter is the one character between the fields of csv, or "" to detect it.
	Delimiter string
	// Rebirth lets the agent ask Sparkplug nodes for their births. Decoding does not depend on it.
	Rebirth bool
}

// Column is one column of a stream and where its value comes from.
type Column struct {
	Name      string
	Type      row.Type
	Source    Source
	EventTime bool
}

// SourceKind is the part of a message that a column reads.
type SourceKind uint8

const (
	// FromField reads the field that has the column's name.
	FromField SourceKind = iota
	// FromPath reads Path, starting at the row.
	FromPath
	// FromRoot reads Path, starting at the message.
	FromRoot
	// FromTopic reads topic level Level, counted from 1, or from the end if negative.
	FromTopic
	// FromArrival reads the time at which the message arrived.
	FromArrival
)

// Source is a column's FROM clause.
type Source struct {
	Kind  SourceKind
	Path  string
	Level int
}

// Message is all that decoding depends on, besides the Spec.
type Message struct {
	Topic   string
	Payload []byte
	// Arrival is in microseconds since 1970 UTC.
	Arrival      int64
	ClockTrusted bool
	// Regular may be set if Decoder.Regular said so of this payload. It changes no
	// result, but lets decoding stop after the last field that is needed.
	Regular bool
}
