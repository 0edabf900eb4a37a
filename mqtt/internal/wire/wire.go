// Package wire frames MQTT packets and handles the ones on the hot path, PUBLISH and its
// acknowledgements. The libraries' readers allocate several times a message and hold a packet of
// any size in memory; this one allocates only for large payloads and new topics, and skips
// oversize ones.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
)

// Packet types.
const (
	Connect = iota + 1
	Connack
	Publish
	Puback
	Pubrec
	Pubrel
	Pubcomp
	Subscribe
	Suback
	Unsubscribe
	Unsuback
	Pingreq
	Pingresp
	Disconnect
)

const (
	// MaxBodyBytes is MQTT's limit on a packet after its fixed header.
	MaxBodyBytes = 1<<28 - 1
	// MaxControlBytes is our limit on any packet but PUBLISH, and on a PUBLISH's properties.
	MaxControlBytes = 256 << 10

	// topicsPerBuffer sizes the cache of topics: 128 KiB for a device, and 1 MiB for a broker that brings them all.
	topicsPerBuffer = 32
)

// ErrMalformed means that the peer broke the protocol.
var ErrMalformed = errors.New("malformed MQTT packet")

// Header is a packet's fixed header.
type Header struct {
	First byte // type and flags
	Size  int  // of the body
}

// Type is the packet's type.
func (h Header) Type() byte { return h.First >> 4 }

// Append encodes h.
func (h Header) Append(b []byte) []byte {
	return binary.AppendUvarint(append(b, h.First), uint64(h.Size))
}

// Publication is a PUBLISH packet. A payload of up to inbox.BorrowBytes is valid until the next read.
type Publication struct {
	inbox.Message
	ID         uint16
	Dup        bool
	Properties []byte // MQTT 5 only, with their length prefix; nil if there are none
}

// Digest identifies p's content. It is stored, so it must never change.
func (p *Publication) Digest() uint32 {
	sum := crc32.ChecksumIEEE(p.Payload) ^ uint32(p.Oversize)
	for i := range len(p.Topic) {
		sum = (sum ^ uint32(p.Topic[i])) * 16777619
	}
	return sum ^ sum>>16
}

// Reader reads packets. After each Header, call Publication or Body.
type Reader struct {
	in         *bufio.Reader
	topics     map[string]string
	topicBytes int
}

// NewReader reads from r through a buffer of at least bufferBytes.
func NewReader(r io.Reader, bufferBytes int) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, max(bufferBytes, inbox.BorrowBytes)), topics: map[string]string{}}
}

// Header reads the next packet's fixed header.
func (r *Reader) Header() (h Header, err error) {
	if h.First, err = r.in.ReadByte(); err == nil {
		h.Size, _, err = r.length()
	}
	return h, err
}

func (r *Reader) length() (value, width int, err error) {
	for width < 4 {
		b, err := r.in.ReadByte()
		if err != nil {
			return 0, 0, err
		}
		value |= int(b&0x7f) << (7 * width)
		if width++; b < 0x80 {
			return value, width, nil
		}
	}
	return 0, 0, fmt.Errorf("%w: a length of more than four bytes", ErrMalformed)
}

// next returns n bytes: borrowed from the buffer if they are few, and otherwise newly allocated.
func (r *Reader) next(n int) ([]byte, error) {
	if n > inbox.BorrowBytes {
		b := make([]byte, n)
		_, err := io.ReadFull(r.in, b)
		return b, err
	}
	b, err := r.in.Peek(n)
	if err == nil {
		_, err = r.in.Discard(n)
	}
	return b, err
}

// Body reads the rest of a packet other than PUBLISH. It is valid until the next read.
func (r *Reader) Body(h Header) ([]byte, error) {
	if h.Size > MaxControlBytes {
		return nil, fmt.Errorf("%w: type %d with %d bytes, over the limit of %d", ErrMalformed, h.Type(), h.Size, MaxControlBytes)
	}
	return r.next(h.Size)
}

// ID returns the packet id that body starts with.
func ID(body []byte) (uint16, error) {
	if len(body) < 2 {
		return 0, fmt.Errorf("%w: no packet id", ErrMalformed)
	}
	return binary.BigEndian.Uint16(body), nil
}

// AppendAck encodes a PUBACK, PUBREC or PUBCOMP. The short form suits MQTT 5 too.
func AppendAck(b []byte, packetType byte, id uint16) []byte {
	return append(b, packetType<<4, 2, byte(id>>8), byte(id))
}

// AckType is the packet type that answers a publication of the given QoS, 1 or 2.
func AckType(qos byte) byte {
	if qos == 2 {
		return Pubrec
	}
	return Puback
}

// intern spares an allocation for each message on a topic seen before.
func (r *Reader) intern(name []byte) string {
	if s, ok := r.topics[string(name)]; ok {
		return s
	}
	const overheadBytes = 48
	if r.topicBytes += len(name) + overheadBytes; r.topicBytes > topicsPerBuffer*r.in.Size() {
		clear(r.topics)
		r.topicBytes = len(name) + overheadBytes
	}
	s := string(name)
	r.topics[s] = s
	return s
}
