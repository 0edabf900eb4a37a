package deltastore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	outboxPrefix   = 'o'
	outboxKeyBytes = 17
	// outboxEntryBytes is small because delivery reads a few messages at a time.
	outboxEntryBytes = 8 << 10
	// batchBytes bounds the memory of a file that is written in several steps.
	batchBytes = 256 << 10
)

// outboxKey groups entries by output, and orders them by their last message.
func outboxKey(output string, last uint64) []byte {
	sum := fnv.New64a()
	sum.Write([]byte(output))
	return binary.BigEndian.AppendUint64(sum.Sum([]byte{outboxPrefix}), last)
}

func (o *outbox) addEntries(batch *entryfile.Batch) {
	if !o.changed {
		return
	}
	var body []byte
	for output, q := range o.queues {
		previous := q.last
		for i, m := range q.buffered {
			if len(body) == 0 {
				body = appendUvarints(row.AppendString(body, output), q.total+uint64(i), previous)
			}
			var flags uint64
			if m.Retain {
				flags = 1
			}
			body = row.AppendString(appendUvarints(body, m.Seq-previous, flags), m.Topic)
			body = append(appendUvarints(body, uint64(len(m.Payload))), m.Payload...)
			if previous = m.Seq; len(body) >= outboxEntryBytes || i == len(q.buffered)-1 {
				batch.Add(outboxKey(output, m.Seq), body)
				body = body[:0]
			}
		}
	}
}

// queued is a stored message. Its links to the output's earlier ones give the
// queue's length without reading it, and show when messages are missing.
type queued struct {
	output         string
	seq, previous  uint64
	ordinal        uint64 // how many the output had before it
	topic, payload []byte
	retain         bool
}

func isOutboxKey(key []byte) bool { return len(key) == outboxKeyBytes && key[0] == outboxPrefix }

// eachQueued visits an entry's messages, and reports whether visit wants more.
func eachQueued(body []byte, visit func(queued) bool) bool {
	r := row.Reader{Rest: body}
	m := queued{output: r.Text(), ordinal: r.Uvarint(), seq: r.Uvarint()}
	for ; len(r.Rest) > 0; m.ordinal++ {
		m.previous = m.seq
		m.seq += r.Uvarint()
		m.retain = r.Uvarint()&1 != 0
		m.topic = r.Take(r.Uvarint())
		m.payload = r.Take(r.Uvarint())
		if r.Err == nil && !visit(m) {
			return false
		}
	}
	return true
}

// outboxFiles yields, oldest first, each file that may hold messages, and the number after its last.
func (s *Store) outboxFiles(yield func(f file, end uint64) bool) {
	for _, f := range s.outbox.carried {
		if !yield(f, f.numbers[1]) {
			return
		}
	}
	for i, g := range s.segments {
		if _, end := s.ends(i); end > g.firstSeq() && !yield(g.file, end) {
			return
		}
	}
}

// eachWaiting visits an output's committed, undelivered messages above after.
func (s *Store) eachWaiting(output string, after uint64, visit func(queued) bool) error {
	if s.lock == nil {
		return errClosed
	}
	q := s.outbox.queues[output]
	if q == nil {
		return nil
	}
	defer s.saveLosses()
	after, more := max(after, q.delivered), true
	for f, end := range s.outboxFiles {
		if after >= q.last || end <= after+1 {
			continue
		}
		from := outboxKey(output, after+1)
		err := f.each(from, func(key, body []byte) bool {
			return bytes.HasPrefix(key, from[:outboxKeyBytes-8]) && eachQueued(body, func(m queued) bool {
				if m.output == output && m.seq > after && m.seq < end {
					s.noteLostMessages(output, after, m.previous)
					after, more = m.seq, visit(m)
				}
				return more
			})
		})
		if err != nil || !more {
			return err
		}
	}
	s.noteLostMessages(output, after, q.last)
	return nil
}

func (s *Store) noteLostMessages(output string, after, through uint64) {
	if after < through {
		for f, end := range s.outboxFiles {
			if end > after+1 {
				s.suspect(f)
			}
			if end > through {
				break
			}
		}
		s.noteDamage("messages for output %q are lost, the last of them number %d: their file is damaged or missing", output, through)
	}
}

// rediscoverQueues finds messages whose commit's cursors were lost.
func (s *Store) rediscoverQueues() error {
	o := &s.outbox
	files := slices.Clone(o.carried)
	for _, g := range s.segments {
		files = append(files, g.file)
	}
	for _, f := range files {
		err := f.each([]byte{outboxPrefix}, func(key, body []byte) bool {
			return isOutboxKey(key) && eachQueued(body, func(m queued) bool {
				q := o.queue(m.output)
				q.last, q.total, o.committed = max(q.last, m.seq), max(q.total, m.ordinal+1), max(o.committed, m.seq+1)
				return true
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// carryOutbox copies the entries of the i-th log file that are still needed to
// a file of their own. That happens to a message once at most.
func (s *Store) carryOutbox(i int) error {
	o, g := &s.outbox, s.segments[i]
	_, end := s.ends(i)
	f := s.newFile(outboxDir, g.firstSeq(), end)
	if !o.mayWaitIn(g.firstSeq(), end) || slices.ContainsFunc(o.carried, func(c file) bool { return c.path == f.path }) {
		return nil
	}
	out := bulkFile{path: f.path, noSync: s.options.NoSync}
	defer out.close()
	err := g.each([]byte{outboxPrefix}, func(key, body []byte) bool {
		if !isOutboxKey(key) {
			return false
		}
		r := row.Reader{Rest: body}
		if q := o.queues[r.Text()]; q != nil && binary.BigEndian.Uint64(key[outboxKeyBytes-8:]) > q.savedDelivered {
			out.add(key, body)
		}
		return out.err == nil
	})
	if err != nil || out.empty() {
		return err
	}
	if err := out.publish(); err != nil {
		return fmt.Errorf("keep the undelivered messages of %s: %w", g.name(), err)
	}
	f.measure()
	o.carried = append(o.carried, f)
	return nil
}

// bulkFile writes a whole file in bounded steps. Its first error sticks.
type bulkFile struct {
	path   string
	noSync bool
	writer *entryfile.Writer
	batch  entryfile.Batch
	err    error
}

func (b *bulkFile) empty() bool { return b.writer == nil && b.batch.Bytes() == 0 && b.err == nil }

func (b *bulkFile) add(key, body []byte) {
	if b.batch.Add(key, body); b.batch.Bytes() >= batchBytes {
		b.flush()
	}
}

func (b *bulkFile) flush() {
	if b.err == nil && b.writer == nil {
		b.writer, b.err = entryfile.Create(b.path, b.noSync)
	}
	if b.err == nil {
		b.err = b.writer.Write(&b.batch)
	}
	b.batch.Reset()
}

func (b *bulkFile) publish() error {
	if b.flush(); b.err == nil {
		b.err = b.writer.Publish()
	}
	return b.err
}

// close removes the file unless it was published.
func (b *bulkFile) close() {
	if b.writer != nil {
		_ = b.writer.Close()
		b.writer = nil
	}
}
