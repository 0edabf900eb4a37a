package deltastore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

var (
	directoryKey = []byte("d")
	errFinished  = errors.New("the checkpoint is already committed or discarded")
)

func chunkKey(part, chunk uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{'c'}, part), chunk)
}

type checkpointFiles struct {
	files   []file // oldest first
	started uint64 // the number of the latest writer
	damaged []string
}

// part is a line of a checkpoint's directory.
type part struct {
	name           string
	number, chunks uint32
}

// CheckpointWriter streams a checkpoint to disk. Nothing shows until Commit.
type CheckpointWriter struct {
	store   *Store
	file    file
	out     bulkFile
	parts   []*part
	current *part // whose bytes are in chunk
	chunk   []byte
}

// NewCheckpoint starts a checkpoint. End it with Commit or Discard.
func (s *Store) NewCheckpoint() (*CheckpointWriter, error) {
	if s.lock == nil {
		return nil, errClosed
	}
	c := &s.checkpoints
	for _, f := range c.files {
		c.started = max(c.started, f.numbers[0])
	}
	c.started++
	f := s.newFile(checkpointDir, c.started)
	writer, err := entryfile.Create(f.path, s.options.NoSync)
	if err != nil {
		return nil, fmt.Errorf("start a checkpoint: %w", err)
	}
	return &CheckpointWriter{store: s, file: f, out: bulkFile{writer: writer}}, nil
}

// Part returns the writer of a named part. Asking for a name again adds to that
// part. Writes to different parts may alternate, but then compress less well.
func (w *CheckpointWriter) Part(name string) io.Writer {
	i := slices.IndexFunc(w.parts, func(p *part) bool { return p.name == name })
	if i < 0 {
		i = len(w.parts)
		w.parts = append(w.parts, &part{name: name, number: uint32(i)})
	}
	return partWriter{w, w.parts[i]}
}

type partWriter struct {
	w    *CheckpointWriter
	part *part
}

func (p partWriter) Write(data []byte) (written int, err error) {
	w := p.w
	for written < len(data) && w.out.err == nil {
		if w.current != p.part || len(w.chunk) == entryBytes {
			w.endChunk()
			w.current = p.part
		}
		n := min(len(data)-written, entryBytes-len(w.chunk))
		w.chunk = append(w.chunk, data[written:written+n]...)
		written += n
	}
	return written, w.out.err
}

func (w *CheckpointWriter) endChunk() {
	if len(w.chunk) > 0 {
		w.out.add(chunkKey(w.current.number, w.current.chunks), w.chunk)
		w.current.chunks++
		w.chunk = w.chunk[:0]
	}
}

// Commit makes the checkpoint visible and durable, and drops all others but
// the newest that is not known to be damaged. It fails if any write did.
func (w *CheckpointWriter) Commit() error {
	defer w.Discard()
	if w.store.lock == nil {
		return errClosed
	}
	w.endChunk()
	directory := appendUvarints(nil, uint64(len(w.parts)))
	for _, p := range w.parts {
		directory = appendUvarints(row.AppendString(directory, p.name), uint64(p.chunks))
	}
	w.out.add(directoryKey, directory)
	if err := w.out.publish(); err != nil {
		return fmt.Errorf("write %s: %w", w.file.name(), err)
	}
	w.file.measure()
	for _, f := range w.store.checkpoints.files {
		if slices.Contains(w.store.checkpoints.damaged, f.path) {
			w.store.keepCopy(f.name())
		}
	}
	w.store.checkpoints.add(w.file)
	return nil
}

// Discard drops the checkpoint unless it was committed. It is meant to be deferred.
func (w *CheckpointWriter) Discard() {
	w.out.close()
	w.out.err = errFinished
}

func (c *checkpointFiles) add(added file) {
	kept, hasOther := []file{added}, false
	for _, f := range slices.Backward(c.files) {
		if !hasOther && !slices.Contains(c.damaged, f.path) {
			kept, hasOther = append(kept, f), true
		} else if f.remove() != nil {
			kept = append(kept, f) // it is tried again next time
		}
	}
	order.Sort(kept, func(a, b file) int { return strings.Compare(a.path, b.path) })
	c.files, c.damaged = kept, nil
}

// Checkpoint is an open checkpoint. It stays readable even once it is replaced.
type Checkpoint struct {
	store  *Store
	file   file
	reader *entryfile.Reader
	parts  map[string]part
}

// Checkpoints opens the two latest checkpoints, newest first, leaving out those
// that cannot be opened. The caller closes each.
func (s *Store) Checkpoints() []*Checkpoint {
	var opened []*Checkpoint
	for _, f := range slices.Backward(s.checkpoints.files) {
		if len(opened) == 2 {
			break
		}
		if c := s.openCheckpoint(f); c != nil {
			opened = append(opened, c)
		}
	}
	return opened
}

func (s *Store) openCheckpoint(f file) *Checkpoint {
	reader, err := entryfile.Open(f.path)
	if err != nil {
		return nil
	}
	c := &Checkpoint{store: s, file: f, reader: reader, parts: map[string]part{}}
	directory, err := c.get(nil, directoryKey)
	r := row.Reader{Rest: directory}
	for i := range r.Count() {
		p := part{name: r.Text(), number: uint32(i), chunks: uint32(r.Uvarint())}
		c.parts[p.name] = p
	}
	if err != nil || r.Err != nil {
		c.Close()
		return nil
	}
	return c
}

func (c *Checkpoint) get(to, key []byte) ([]byte, error) {
	body, err := c.reader.Get(to, key)
	if errors.Is(err, entryfile.ErrDamaged) {
		c.store.noteDamagedCheckpoint(c.file)
		c.store.saveLosses()
	}
	return body, err
}

func (s *Store) noteDamagedCheckpoint(f file) {
	if !s.onlyLooking && !slices.Contains(s.checkpoints.damaged, f.path) {
		s.checkpoints.damaged = append(s.checkpoints.damaged, f.path)
	}
	s.noteDamagedFile(f.name())
	s.noteDamage("a checkpoint is lost: %s is damaged", f.name())
}

// CheckpointDamaged reports whether a checkpoint is known to be damaged. The next one takes its place.
func (s *Store) CheckpointDamaged() bool { return len(s.checkpoints.damaged) > 0 }

// Part returns a reader of the named part, if there is one. A damaged chunk is a read error.
func (c *Checkpoint) Part(name string) (io.Reader, bool) {
	p, ok := c.parts[name]
	if !ok {
		return nil, false
	}
	return &partReader{checkpoint: c, part: p}, true
}

// Close releases the checkpoint, and ends its parts' readers.
func (c *Checkpoint) Close() { c.reader.Close() }

type partReader struct {
	checkpoint  *Checkpoint
	part        part
	next        uint32
	chunk, rest []byte
}

func (r *partReader) Read(to []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.next == r.part.chunks {
			return 0, io.EOF
		}
		var err error
		if r.chunk, err = r.checkpoint.get(r.chunk[:0], chunkKey(r.part.number, r.next)); err != nil {
			return 0, fmt.Errorf("%s, part %q, chunk %d: %w", r.checkpoint.file.name(), r.part.name, r.next, err)
		}
		r.rest = r.chunk
		r.next++
	}
	n := copy(to, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
