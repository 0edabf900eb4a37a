package deltastore

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// reserveAhead is how far the ceilings are raised past the numbers in use.
	reserveAhead = 1 << 16
	// manifestBlockBytes is the unit in which a manifest takes its room.
	manifestBlockBytes = 4096
)

var (
	manifestNames = [2]string{"manifest.a", "manifest.b"}
	manifestKey   = []byte("manifest")
)

// manifest is what must be known even if a log file is gone. It is kept twice
// and overwritten in place, one copy at a time, which a full disk allows.
type manifest struct {
	generation uint64
	id         string
	// INVARIANT: no committed position or outbox number has reached its ceiling.
	positionCeiling, seqCeiling uint64
	// The log files numbered from oldest to newest should exist.
	oldest, newest uint64
	losses         []Loss
	// trimmedArrival is that of the last record before the oldest log file.
	trimmedArrival int64
	marks          map[string][]byte

	unsaved   bool
	older     bool // it is stored in an earlier format
	unsettled bool // some loss is
	weaker    int  // the copy to overwrite first: the other one is known to be whole
}

func newManifest() manifest {
	var id [4]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	return manifest{id: hex.EncodeToString(id[:]), positionCeiling: 1, seqCeiling: 1, oldest: 1}
}

func (m *manifest) encode() []byte {
	body := row.AppendString(nil, m.id)
	body = appendUvarints(body, m.generation, m.positionCeiling, m.seqCeiling, m.oldest, m.newest, uint64(len(m.losses)))
	for _, l := range m.losses {
		body = row.AppendString(appendUvarints(body, l.From, l.To), l.text)
	}
	body = m.appendLaterFields(body)
	data := entryfile.Seal(make([]byte, 4), manifestKey, body)
	binary.LittleEndian.PutUint32(data, uint32(len(data)-4))
	return append(data, make([]byte, manifestBlockBytes-len(data)%manifestBlockBytes)...)
}

// Flags of a loss.
const (
	lossOfState   = 1
	lossUnsettled = 2
)

// appendLaterFields appends what a manifest of format 1 may lack.
func (m *manifest) appendLaterFields(to []byte) []byte {
	to = binary.AppendVarint(to, m.trimmedArrival)
	for _, l := range m.losses {
		var flags byte
		if l.State {
			flags |= lossOfState
		}
		if l.unsettled {
			flags |= lossUnsettled
		}
		to = append(binary.AppendVarint(binary.AppendVarint(to, l.After), l.Before), flags)
	}
	to = appendUvarints(to, uint64(len(m.marks)))
	for _, name := range slices.Sorted(maps.Keys(m.marks)) {
		to = row.AppendString(row.AppendString(to, name), string(m.marks[name]))
	}
	return to
}

func (m *manifest) readLaterFields(r *row.Reader) {
	m.trimmedArrival, m.marks = r.Varint(), map[string][]byte{}
	for i := range m.losses {
		l := &m.losses[i]
		l.After, l.Before = r.Varint(), r.Varint()
		flags := r.Byte()
		l.State, l.unsettled = flags&lossOfState != 0, flags&lossUnsettled != 0
		m.unsettled = m.unsettled || l.unsettled
	}
	for range r.Count() {
		name := r.Text()
		m.marks[name] = []byte(r.Text())
	}
}

// SetMark stores a short value that outlives any damage to the log, no later than the next
// commit. That costs two more syncs, so it suits values that seldom change.
func (s *Store) SetMark(name string, value []byte) {
	m := &s.manifest
	if stored, found := m.marks[name]; found && bytes.Equal(stored, value) {
		return
	}
	if m.marks == nil {
		m.marks = map[string][]byte{}
	}
	m.marks[name], m.unsaved = cloneValue(value), true
}

// Mark returns what SetMark stored, or nil if both manifests have been lost since.
func (s *Store) Mark(name string) []byte { return s.manifest.marks[name] }

func appendUvarints(to []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		to = binary.AppendUvarint(to, n)
	}
	return to
}

func readManifest(path string) (manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.EIO) {
		return manifest{}, err
	}
	if len(data) < 4 {
		return manifest{}, entryfile.ErrDamaged
	}
	frame := row.Reader{Rest: data[4:]}
	body, err := entryfile.Unseal(nil, manifestKey, frame.Take(uint64(binary.LittleEndian.Uint32(data))))
	if err != nil {
		return manifest{}, err
	}
	r := row.Reader{Rest: body}
	m := manifest{id: r.Text(), generation: r.Uvarint(), positionCeiling: r.Uvarint(), seqCeiling: r.Uvarint(), oldest: r.Uvarint(), newest: r.Uvarint()}
	for range r.Count() {
		m.losses = append(m.losses, Loss{From: r.Uvarint(), To: r.Uvarint(), text: r.Text()})
	}
	m.older = data[4] < FormatVersion
	if len(r.Rest) > 0 {
		m.readLaterFields(&r)
	}
	if r.Err != nil {
		return manifest{}, entryfile.ErrDamaged
	}
	return m, nil
}

// loadManifest takes the newer intact copy. With neither, the manifest stays empty.
func (s *Store) loadManifest() error {
	var copies [2]manifest
	for i, name := range manifestNames {
		var err error
		if copies[i], err = readManifest(filepath.Join(s.dir, name)); err != nil && !errors.Is(err, entryfile.ErrDamaged) {
			return err
		} else if err != nil {
			s.keepCopy(name)
		}
	}
	best := 0
	if copies[1].generation > copies[0].generation {
		best = 1
	}
	s.manifest = copies[best]
	s.manifest.weaker, s.manifest.unsaved = 1-best, copies[0].generation != copies[1].generation
	return nil
}

func (s *Store) saveManifest() error {
	if s.options.ReadOnly {
		return errReadOnly
	}
	m := &s.manifest
	m.generation++
	m.unsaved = true
	data := m.encode()
	for range manifestNames {
		if err := s.overwrite(manifestNames[m.weaker], data); err != nil {
			return err
		}
		m.weaker = 1 - m.weaker
	}
	m.unsaved, m.older = false, false
	return nil
}

func (s *Store) overwrite(name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return s.writeFile(name, data)
	} else if err != nil {
		return err
	}
	if _, err = durable.Write(file, data); err == nil && !s.options.NoSync {
		err = durable.Sync(file)
	}
	return errors.Join(err, file.Close())
}

// reserve makes sure, before a commit, that the stored ceilings lie above its numbers.
func (s *Store) reserve() error {
	m := &s.manifest
	if s.Head() > m.positionCeiling || s.NextSeq() > m.seqCeiling {
		m.positionCeiling, m.seqCeiling, m.unsaved = s.Head()+reserveAhead, s.NextSeq()+reserveAhead, true
	}
	// The manifest changes format first, so that an older release refuses the store before it can misread it.
	if !m.unsaved && !m.older {
		return nil
	}
	return s.saveManifest()
}
