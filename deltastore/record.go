package deltastore

import (
	"encoding/binary"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Kinds of record.
const (
	// KindMessage holds a message as it arrived.
	KindMessage = 1
	// KindRows holds typed rows with their weights.
	KindRows = 2
)

// Record is one item of the log. The store gives no meaning to its fields.
type Record struct {
	Kind    uint8
	Source  uint32
	Flags   uint8
	Arrival int64
	Topic   string
	Payload []byte
}

// shape is the part of a record that repeats, and so is stored once an entry.
type shape struct {
	topic       string
	source      uint32
	kind, flags uint8
}

type slot struct {
	shape
	arrival int64
	end     int // of its payload
}

// slotBytes is the size of a slot on a 64-bit machine.
const slotBytes = 40

// recordRun holds consecutive records in memory, each reachable at once.
type recordRun struct {
	slots    []slot
	payloads []byte
}

// offset is where the i-th payload starts.
func (run *recordRun) offset(i int) int {
	if i == 0 {
		return 0
	}
	return run.slots[i-1].end
}

func (run *recordRun) load(i int, r *Record) {
	at := &run.slots[i]
	r.Kind, r.Source, r.Flags, r.Arrival, r.Topic = at.kind, at.source, at.flags, at.arrival, at.topic
	r.Payload = run.payloads[run.offset(i):at.end:at.end]
}

func (run *recordRun) reset() {
	run.slots, run.payloads = recycle(run.slots, 8192), recycle(run.payloads, 384<<10)
}

// topicTable interns topics. It starts afresh when full, so that senders cannot make it grow.
type topicTable struct {
	known map[string]string
	bytes int
}

func (t *topicTable) intern(topic string) string {
	if known, ok := t.known[topic]; ok {
		return known
	}
	const limitBytes, overheadBytes = 1 << 20, 48
	if t.known == nil || t.bytes > limitBytes {
		t.known, t.bytes = map[string]string{}, 0
	}
	kept := strings.Clone(topic)
	t.known[kept] = kept
	t.bytes += len(kept) + overheadBytes
	return kept
}

func (t *topicTable) internBytes(topic []byte) string {
	if known, ok := t.known[string(topic)]; ok {
		return known
	}
	return t.intern(string(topic))
}

// entryBytes is the size, before compression, at which an entry is closed.
const entryBytes = 64 << 10

type recordEncoder struct {
	shapes  map[shape]uint64
	headers []byte
}

// encode appends as many records from the index start on as suit one entry,
// and returns the index after them. Headers and payloads are kept apart, since
// each then compresses better.
func (e *recordEncoder) encode(to []byte, run *recordRun, start int) ([]byte, int) {
	if e.shapes == nil {
		e.shapes = map[shape]uint64{}
	}
	clear(e.shapes)
	headers, first := e.headers[:0], run.offset(start)
	i, offset, arrival := start, first, int64(0)
	for ; i < len(run.slots) && len(headers)+offset-first < entryBytes; i++ {
		at := &run.slots[i]
		headers = e.appendShape(headers, at.shape)
		headers = binary.AppendVarint(headers, at.arrival-arrival)
		headers = binary.AppendUvarint(headers, uint64(at.end-offset))
		offset, arrival = at.end, at.arrival
	}
	e.headers = headers
	to = append(appendUvarints(to, uint64(i-start), uint64(len(headers))), headers...)
	return append(binary.AppendUvarint(to, uint64(offset-first)), run.payloads[first:offset]...), i
}

func (e *recordEncoder) appendShape(to []byte, s shape) []byte {
	if number, ok := e.shapes[s]; ok {
		return binary.AppendUvarint(to, number)
	}
	number := uint64(len(e.shapes))
	e.shapes[s] = number
	to = append(binary.AppendUvarint(to, number), s.kind, s.flags)
	return row.AppendString(binary.AppendUvarint(to, uint64(s.source)), s.topic)
}

// logKey orders entries by the position after their last record, so that the
// first key above a position is the entry that holds it.
func logKey(end uint64, commit uint32) []byte {
	key := append(make([]byte, 0, logKeyBytes), logPrefix)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(key, end), commit)
}

const (
	logPrefix   = 'r'
	logKeyBytes = 13
)

// logEntry is an entry of the log, cut into its sections.
type logEntry struct {
	first, end, commit uint64
	headers, payloads  []byte
	journal            []byte // only in a commit's last entry
}

func parseLogEntry(key, body []byte) (e logEntry, ok bool) {
	if len(key) != logKeyBytes || key[0] != logPrefix {
		return e, false
	}
	r := row.Reader{Rest: body}
	count := uint64(r.Count())
	e.end, e.commit = binary.BigEndian.Uint64(key[1:]), uint64(binary.BigEndian.Uint32(key[9:]))
	e.first = e.end - count
	e.headers = r.Take(r.Uvarint())
	e.payloads = r.Take(r.Uvarint())
	e.journal = r.Rest
	return e, r.Err == nil && count < e.end
}

// window is the run of committed records that a reader has decoded.
type window struct {
	recordRun
	first   uint64
	shapes  []shape
	payload []byte // a copy of the current record's, if that is still buffered
}

func (w *window) end() uint64 { return w.first + uint64(len(w.slots)) }

// add decodes an entry's records on to the end, or leaves the window as it was.
func (w *window) add(e logEntry, topics *topicTable) bool {
	r := row.Reader{Rest: e.headers}
	slots, shapes := w.slots, w.shapes[:0]
	arrival, used := int64(0), uint64(0)
	for range e.end - e.first {
		number := r.Uvarint()
		if number == uint64(len(shapes)) {
			shapes = append(shapes, shape{kind: r.Byte(), flags: r.Byte(), source: uint32(r.Uvarint()), topic: topics.internBytes(r.Take(r.Uvarint()))})
		}
		arrival += r.Varint()
		size := r.Uvarint()
		if r.Err != nil || number >= uint64(len(shapes)) || size > uint64(len(e.payloads))-used {
			return false
		}
		used += size
		slots = append(slots, slot{shapes[number], arrival, len(w.payloads) + int(used)})
	}
	w.slots, w.shapes, w.payloads = slots, shapes, append(w.payloads, e.payloads[:used]...)
	return true
}
