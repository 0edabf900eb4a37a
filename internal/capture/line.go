package capture

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// fields is what a line has shown so far.
type fields struct {
	hasTime, hasPayload, isHex bool
	// length is mosquitto's payloadlen, or -1.
	length int64
}

func (r *Reader) parseLine() error {
	r.message, r.fields = Message{}, fields{length: -1}
	if !r.accept('{') {
		return r.expected("a JSON object, as mosquitto_sub -F %j prints")
	}
	for !r.accept('}') {
		if err := r.parseMember(); err != nil {
			return err
		}
		if !r.accept(',') && r.peek() != '}' {
			return r.expected(`"," or "}"`)
		}
	}
	switch {
	case r.peek() != endOfLine:
		return r.expected("the end of the line")
	case !r.fields.hasTime:
		return errors.New(`"tst" is missing`)
	case r.message.Topic == "":
		return errors.New(`"topic" is missing or empty`)
	case !r.fields.hasPayload:
		return errors.New(`"payload" is missing`)
	}
	return r.finishPayload()
}

func (r *Reader) parseMember() error {
	var buffer [16]byte
	key, err := r.parseKey(buffer[:0])
	if err != nil {
		return err
	}
	switch string(key) {
	case "payload":
		if !r.fields.isHex {
			return r.parsePayload()
		}
	case "payload_hex":
		if r.peek() == '"' {
			r.fields.hasPayload, r.fields.isHex = true, true
			r.payload.reset(2 * int64(r.limit))
			_, err := r.value(&r.payload)
			return err
		}
	}
	r.word.reset(maxTopicBytes)
	first, err := r.value(&r.word)
	if err != nil {
		return err
	}
	return r.setField(key, r.word.kept, first == '"')
}

// parseKey appends the key in lower case, or nothing if it is too long to be one of ours.
func (r *Reader) parseKey(to []byte) ([]byte, error) {
	if !r.accept('"') {
		return nil, r.expected("a key in double quotes")
	}
	// Nearly every key is lower-case letters and then `":`.
	n, rest := 0, r.rest
	for n < len(rest) && rest[n]-'a' < 26 {
		n++
	}
	if n+2 <= len(rest) && n <= cap(to) && rest[n] == '"' && rest[n+1] == ':' {
		r.rest = rest[n+2:]
		return append(to, rest[:n]...), nil
	}
	r.word.reset(int64(cap(to)))
	if err := r.quoted(&r.word); err != nil {
		return nil, err
	}
	if !r.accept(':') {
		return nil, r.expected(`":"`)
	}
	if r.word.over() {
		return nil, nil
	}
	for _, c := range r.word.kept {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to, nil
}

func (r *Reader) setField(key, value []byte, quoted bool) error {
	switch string(key) {
	case "tst":
		if r.message.Arrival, r.fields.hasTime = r.times.parse(value); !r.fields.hasTime || r.word.over() {
			return fmt.Errorf(`"tst" is %.40q, not a time such as 2026-03-01T12:00:00Z`, value)
		}
	case "topic":
		if !quoted || r.word.over() {
			return fmt.Errorf(`"topic" must be a string of at most %d bytes`, maxTopicBytes)
		}
		r.message.Topic = r.intern(value)
	case "retain":
		switch string(value) {
		case "1", "true", "True":
			r.message.Retain = true
		case "0", "false", "False", "null":
			r.message.Retain = false
		default:
			return fmt.Errorf(`"retain" is %.40q, not 0, 1, true or false`, value)
		}
	case "qos":
		r.message.QoS0 = string(value) == "0"
	case "payloadlen":
		if n, err := strconv.ParseInt(string(value), 10, 32); err == nil {
			r.fields.length = n
		}
	}
	return nil
}

func (r *Reader) parsePayload() error {
	r.fields.hasPayload = true
	r.payload.reset(int64(r.limit))
	if r.takePasted() {
		return nil
	}
	if r.peek() != 'n' {
		_, err := r.value(&r.payload)
		return err
	}
	r.word.reset(maxTopicBytes)
	if _, err := r.value(&r.word); err != nil || string(r.word.kept) == "null" {
		return err
	}
	return fmt.Errorf("expected a value, found %.20q", r.word.kept)
}

// takePasted reads a payload that %J has put last, byte for byte, and that need not be JSON.
// It is known by filling exactly payloadlen bytes, which a payload in added quotes cannot.
func (r *Reader) takePasted() bool {
	rest := bytes.TrimSuffix(r.rest, []byte{'\r'})
	n := len(rest) - 1
	if r.continues || n < 0 || int64(n) != r.fields.length || rest[n] != '}' {
		return false
	}
	r.payload.add(rest[:n]...)
	r.rest = r.rest[n:]
	return true
}

func (r *Reader) finishPayload() error {
	payload, size := r.payload.kept, r.payload.size
	if r.fields.isHex {
		size = (size + 1) / 2
	}
	switch {
	case r.payload.over():
		r.message.Oversize = int(min(size, math.MaxInt32))
		return nil
	case r.fields.isHex:
		if _, err := hex.Decode(payload, payload); err != nil {
			return errors.New(`"payload_hex" must hold pairs of hex digits`)
		}
		payload = payload[:size]
	case size < r.fields.length && !utf8.Valid(payload):
		// mosquitto_sub 2.0.11 stops at the first zero byte.
		return fmt.Errorf(`the binary payload has %d of its %d bytes; record it as "payload_hex"`, size, r.fields.length)
	}
	r.message.Payload = payload
	return nil
}
