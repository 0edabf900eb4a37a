package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/crocoedge/crocoedge/mqtt/internal/topic"
)

const (
	flagRetain = 1
	flagDup    = 8
)

var errShort = fmt.Errorf("%w: a PUBLISH is shorter than its parts", ErrMalformed)

// Publication reads the rest of a PUBLISH. A payload over limitBytes is read past, never held.
func (r *Reader) Publication(h Header, version5 bool, limitBytes int) (p Publication, err error) {
	p.QoS, p.Retained, p.Dup = h.First>>1&3, h.First&flagRetain != 0, h.First&flagDup != 0
	left := h.Size
	if p.Topic, err = r.topic(&left); err != nil {
		return p, err
	}
	if p.QoS > 0 {
		if p.ID, err = r.uint16(&left); err != nil {
			return p, err
		}
		if p.ID == 0 || p.QoS > 2 {
			return p, fmt.Errorf("%w: a PUBLISH with QoS %d and id %d", ErrMalformed, p.QoS, p.ID)
		}
	}
	if version5 {
		if p.Properties, err = r.properties(&left); err != nil {
			return p, err
		}
	}
	if left > limitBytes {
		p.Oversize = left
		_, err = r.in.Discard(left)
		return p, err
	}
	p.Payload, err = r.next(left)
	return p, err
}

// part reads n of the bytes left in a packet.
func (r *Reader) part(n int, left *int) ([]byte, error) {
	if *left -= n; *left < 0 {
		return nil, errShort
	}
	return r.next(n)
}

func (r *Reader) uint16(left *int) (uint16, error) {
	b, err := r.part(2, left)
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint16(b), nil
}

func (r *Reader) topic(left *int) (string, error) {
	size, err := r.uint16(left)
	if err != nil {
		return "", err
	}
	name, err := r.part(int(size), left)
	if err != nil {
		return "", err
	}
	return r.intern(name), nil
}

func (r *Reader) properties(left *int) ([]byte, error) {
	size, width, err := r.length()
	if err != nil {
		return nil, err
	}
	if size > MaxControlBytes {
		return nil, fmt.Errorf("%w: %d bytes of properties, over the limit of %d", ErrMalformed, size, MaxControlBytes)
	}
	*left -= width
	b, err := r.part(size, left)
	if err != nil || size == 0 {
		return nil, err
	}
	return append(binary.AppendUvarint(nil, uint64(size)), b...), nil
}

// CheckPublish says why MQTT cannot carry a publication.
func CheckPublish(name string, payload []byte) error {
	if len(payload) > MaxBodyBytes-len(name)-4 {
		return fmt.Errorf("topic %.100q: %d bytes is more than MQTT can carry", name, len(payload))
	}
	return topic.CheckName(name)
}

// Append encodes p, for MQTT 5 if it has Properties.
func (p *Publication) Append(b []byte) []byte {
	h := Header{Publish<<4 | p.QoS<<1, 2 + len(p.Topic) + len(p.Properties) + len(p.Payload)}
	if p.QoS > 0 {
		h.Size += 2
	}
	if p.Retained {
		h.First |= flagRetain
	}
	if p.Dup {
		h.First |= flagDup
	}
	b = append(binary.BigEndian.AppendUint16(h.Append(b), uint16(len(p.Topic))), p.Topic...)
	if p.QoS > 0 {
		b = binary.BigEndian.AppendUint16(b, p.ID)
	}
	return append(append(b, p.Properties...), p.Payload...)
}
