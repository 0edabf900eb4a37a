package deltastore

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/crocoedge/crocoedge/deltastore/internal/entryfile"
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
	losses         []loss

	unsaved bool
	weaker  int // the copy to overwrite first: the other one is known to be whole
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
		body = row.AppendString(appendUvarints(body, l.from, l.to), l.text)
	}
	data := entryfile.Seal(make([]byte, 4), manifestKey, body)
	binary.LittleEndian.PutUint32(data, uint32(len(data)-4))
	return append(data, make([]byte, manifestBlockBytes-len(data)%manifestBlockBytes)...)
}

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
		m.losses = append(m.losses, loss{from: r.Uvarint(), to: r.Uvarint(), text: r.Text()})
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
	m.unsaved = false
	return nil
}

func (s *Store) overwrite(name string, data []byte) error {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return s.writeFile(name, data)
	} else if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && !s.options.NoSync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// reserve makes sure, before a commit, that the stored ceilings lie above its numbers.
func (s *Store) reserve() error {
	m := &s.manifest
	if s.Head() > m.positionCeiling || s.NextSeq() > m.seqCeiling {
		m.positionCeiling, m.seqCeiling, m.unsaved = s.Head()+reserveAhead, s.NextSeq()+reserveAhead, true
	}
	if !m.unsaved {
		return nil
	}
	return s.saveManifest()
}
