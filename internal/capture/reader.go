package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const (
	windowBytes   = 64 << 10
	maxTopicBytes = 1<<16 - 1
	// maxInternedBytes bounds the table of topics, which starts afresh when it is full.
	maxInternedBytes = 1 << 20
)

// Reader reads a capture, which may be gzipped or in UTF-16.
type Reader struct {
	source io.Reader
	name   string
	limit  int
	scanner
	line int64

	message Message
	fields  fields
	payload text
	// word holds a key, a time or a topic.
	word          text
	times         timeParser
	topics        map[string]string
	internedBytes int
}

// NewReader returns a reader whose errors call the input name.
func NewReader(r io.Reader, name string, maxPayload int) *Reader {
	return &Reader{source: r, name: name, limit: maxPayload, topics: map[string]string{}}
}

// Next returns the next message, which is valid until the next call, except
// that its Topic may be kept. The error is a *LineError for a bad line, and
// io.EOF at the end. Any other error ends the reading too.
func (r *Reader) Next() (*Message, error) {
	if r.in == nil && r.err == nil {
		r.open()
	}
	for r.nextLine() {
		r.line++
		// Files joined end to end have a byte order mark in the middle.
		r.rest = bytes.TrimPrefix(r.rest, []byte("\ufeff"))
		if r.peek() == endOfLine {
			continue
		}
		err := r.parseLine()
		if err == nil {
			return &r.message, nil
		}
		for r.more() {
		}
		if r.err == nil || errors.Is(r.err, io.EOF) {
			return nil, &LineError{File: r.name, Line: r.line, Cause: err.Error()}
		}
	}
	if errors.Is(r.err, io.EOF) {
		return nil, io.EOF
	}
	return nil, fmt.Errorf("read %s at line %d: %w", r.name, max(r.line, 1), r.err)
}

func (r *Reader) open() {
	in := bufio.NewReader(textfile.NewReader(r.source))
	var plain io.Reader = in
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		var unzipped *gzip.Reader
		if unzipped, r.err = gzip.NewReader(in); r.err != nil {
			return
		}
		plain = textfile.NewReader(unzipped)
	}
	r.in = bufio.NewReaderSize(plain, windowBytes)
}

func (r *Reader) intern(topic []byte) string {
	const entryBytes = 64
	if known, ok := r.topics[string(topic)]; ok {
		return known
	}
	if r.internedBytes += len(topic) + entryBytes; r.internedBytes > maxInternedBytes {
		clear(r.topics)
		r.internedBytes = 0
	}
	fresh := string(topic)
	r.topics[fresh] = fresh
	return fresh
}
