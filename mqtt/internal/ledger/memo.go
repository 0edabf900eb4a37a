package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// A memo, version 1. Numbers are uvarints.
//
//	version (1 byte) | broker reuses ids (0 or 1) | last id | messages for which content still counts as repeating
//	filter count | each: length, text
//	run count    | each run of consecutive ids: first id, length
//	digest count | for that many of the newest identities, 3 bytes big-endian: repeats<<23 | digest
const version = 1

// maxDigests bounds the memo when a broker floods us and its answer to our ping is stuck behind the
// flood. Older identities are then held by id alone, which suffices while the broker counts.
const maxDigests = 2048

// ErrDamaged means that a memo cannot be read.
var ErrDamaged = errors.New("the stored MQTT session record is damaged")

// Memo encodes the identities of the messages up to the taken position, and reports whether the
// result differs from the last.
func (l *Ledger) Memo(taken uint64) (memo []byte, changed bool) {
	if l.memo != nil && taken == l.covered && !l.stale {
		return l.memo, false
	}
	memo = l.encode(taken)
	changed = !bytes.Equal(memo, l.memo)
	l.memo, l.covered, l.stale = memo, taken, false
	return memo, changed
}

// each visits the identities up to the taken position, oldest first.
func (l *Ledger) each(taken uint64, visit func(*entry)) {
	for _, list := range [][]entry{l.open, l.expected} {
		for i := range list {
			if list[i].position <= taken {
				visit(&list[i])
			}
		}
	}
}

func appendNumber(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func (l *Ledger) encode(taken uint64) []byte {
	type run struct{ first, length int }
	var runs []run
	total := 0
	l.each(taken, func(e *entry) {
		if n := len(runs); n == 0 || runs[n-1].first+runs[n-1].length != int(e.id) {
			runs = append(runs, run{first: int(e.id)})
		}
		runs[len(runs)-1].length++
		total++
	})
	digests, reuses := min(total, maxDigests), byte(0)
	if l.reuses {
		digests, reuses = total, 1
	}
	b := appendNumber(append(make([]byte, 0, 128+3*digests), version, reuses), int(l.lastID))
	b = appendNumber(appendNumber(b, l.wary), len(l.filters))
	for _, f := range l.filters {
		b = append(appendNumber(b, len(f)), f...)
	}
	b = appendNumber(b, len(runs))
	for _, r := range runs {
		b = appendNumber(appendNumber(b, r.first), r.length)
	}
	b = appendNumber(b, digests)
	l.each(taken, func(e *entry) {
		if total--; total < digests {
			high := byte(e.digest >> 16)
			if e.repeats {
				high |= 0x80
			}
			b = append(b, high, byte(e.digest>>8), byte(e.digest))
		}
	})
	return b
}

// Load restores a ledger from a memo, which may be empty.
func Load(memo []byte) (*Ledger, error) {
	if len(memo) == 0 {
		return &Ledger{}, nil
	}
	if memo[0] > version {
		return nil, fmt.Errorf("the stored MQTT session record has version %d, but this crocoedge reads only up to %d: upgrade it", memo[0], version)
	}
	d := decoder{rest: memo[1:], damaged: memo[0] != version}
	l := &Ledger{memo: bytes.Clone(memo), reuses: d.number(1) == 1, lastID: uint16(d.number(math.MaxUint16))}
	l.wary = d.number(repeatSpan)
	for range d.number(len(d.rest)) {
		l.filters = append(l.filters, string(d.bytes(d.number(math.MaxUint16))))
	}
	for range d.number(len(d.rest)) {
		first := d.number(math.MaxUint16)
		for i := range d.number(min(math.MaxUint16+1-first, 2*maxEntries-len(l.expected))) {
			l.expected = append(l.expected, entry{id: uint16(first + i), answered: true})
		}
	}
	digests := d.bytes(3 * d.number(len(l.expected)))
	for i := len(l.expected) - len(digests)/3; len(digests) > 0; i, digests = i+1, digests[3:] {
		e := &l.expected[i]
		e.digest = uint32(digests[0]&0x7f)<<16 | uint32(digests[1])<<8 | uint32(digests[2])
		e.repeats = digests[0]&0x80 != 0
	}
	if d.damaged || len(d.rest) > 0 {
		return nil, ErrDamaged
	}
	return l, nil
}

// decoder yields zeros once it has met damage.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) number(limit int) int {
	n, width := binary.Uvarint(d.rest)
	if d.damaged = d.damaged || width <= 0 || n > uint64(limit); d.damaged {
		return 0
	}
	d.rest = d.rest[width:]
	return int(n)
}

func (d *decoder) bytes(n int) []byte {
	if d.damaged = d.damaged || n > len(d.rest); d.damaged {
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}
