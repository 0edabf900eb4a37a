package capture

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Writer writes a capture. Call Flush at the end.
type Writer struct{ out *bufio.Writer }

// NewWriter returns a writer that buffers its output to w.
func NewWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriter(w)} }

// Write adds a line, with payload_hex if the payload is not text.
func (w *Writer) Write(m Message) error {
	if m.Oversize > 0 {
		return fmt.Errorf("cannot record the message on %q: its payload of %d bytes was left out", m.Topic, m.Oversize)
	}
	line := append(w.out.AvailableBuffer(), `{"tst":"`...)
	line = time.UnixMicro(m.Arrival).UTC().AppendFormat(line, "2006-01-02T15:04:05.000000Z")
	line = row.AppendJSONString(append(line, `","topic":`...), m.Topic)
	if m.QoS0 {
		line = append(line, `,"qos":0`...)
	}
	if m.Retain {
		line = append(line, `,"retain":1`...)
	} else {
		line = append(line, `,"retain":0`...)
	}
	if utf8.Valid(m.Payload) && bytes.IndexByte(m.Payload, 0) < 0 {
		line = row.AppendJSONString(append(line, `,"payload":`...), string(m.Payload))
	} else {
		line = append(hex.AppendEncode(append(line, `,"payload_hex":"`...), m.Payload), '"')
	}
	_, err := w.out.Write(append(line, "}\n"...))
	return err
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }
