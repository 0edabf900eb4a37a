package replay

import (
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/crocoedge/crocoedge/internal/capture"
)

const (
	maxLoggedLines = 10
	// maxLeadingBadLines is how many lines may precede the first message before the file is taken for something else.
	maxLeadingBadLines = 100
)

// Feed reads a capture one message ahead, and skips the lines that are none.
type Feed struct {
	Messages, BadLines int64

	reader *capture.Reader
	log    *slog.Logger
	// next is nil at the end.
	next *capture.Message
}

// NewFeed reads as far as the first message. Input that has lines but no message is an error.
func NewFeed(reader *capture.Reader, log *slog.Logger) (*Feed, error) {
	f := &Feed{reader: reader, log: log}
	return f, f.advance()
}

// Start returns the time of the first message, or otherwise if there is none.
func (f *Feed) Start(otherwise int64) int64 {
	if f.next == nil {
		return otherwise
	}
	return f.next.Arrival
}

func (f *Feed) advance() error {
	var skipped []error
	for {
		message, err := f.reader.Next()
		if err == nil || errors.Is(err, io.EOF) {
			if f.next = message; message == nil && f.Messages == 0 && f.BadLines > 0 {
				return notACapture(skipped[0])
			}
			for _, cause := range skipped {
				f.log.Warn("line skipped", "cause", cause)
			}
			return nil
		}
		if _, isLine := errors.AsType[*capture.LineError](err); !isLine {
			return err
		}
		if f.BadLines++; f.BadLines <= maxLoggedLines {
			skipped = append(skipped, err)
		}
		if f.Messages == 0 && f.BadLines > maxLeadingBadLines {
			return notACapture(skipped[0])
		}
	}
}

func notACapture(first error) error {
	return fmt.Errorf("%w\nThis is no capture. Record one with: mosquitto_sub -t '#' -F %%j", first)
}
