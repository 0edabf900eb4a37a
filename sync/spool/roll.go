package spool

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/row"
)

// CheckFormat gives an error if dir has a newer format. It changes nothing.
func CheckFormat(dir string) error { return checkVersion(dir) }

// Roll lists the waiting files with their checksums, for the caller to keep in a safer place than the spool.
func (s *Spool) Roll() (roll []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range order.Sorted(maps.Values(s.waiting), inTurn) {
		if f.sum != nil {
			roll = row.AppendString(row.AppendString(roll, f.lot.folderName()), f.name)
			roll = binary.AppendVarint(binary.AppendUvarint(roll, uint64(f.sum.crc)), f.sum.rows)
		}
	}
	return roll
}

// Recall takes an earlier Roll, right after Open. A file that has vanished since waits again, as a damaged
// one. It may just have been sent, but a second put of the same name and rows does no harm.
func (s *Spool) Recall(roll []byte) {
	lots := map[string]*lot{}
	for _, f := range s.waiting {
		lots[f.lot.folderName()] = f.lot
	}
	for r := (row.Reader{Rest: roll}); len(r.Rest) > 0; {
		folder, name, listed := r.Text(), r.Text(), &sum{crc: uint32(r.Uvarint()), rows: r.Varint()}
		l, ok := parseLot(folder)
		if !ok || r.Err != nil {
			return
		}
		if lots[folder] == nil {
			lots[folder] = l
		}
		f := &file{lot: lots[folder], name: name, rank: l.number, sum: listed, recalled: true}
		f.lot.summed, s.lastLot = true, max(s.lastLot, l.number)
		if held := s.waiting[f.upstreamName()]; held == nil {
			s.admit([]*file{f})
		} else if held.lot == f.lot {
			held.sum = listed
		}
	}
}

// Recalled reports whether the file waits only because of Recall, as one does that was sent just before a crash.
func (f File) Recalled() bool { return f.file.recalled }

// Check reads a waiting file, and gives ErrDamaged unless it is as it was written. No Put may be running.
func (s *Spool) Check(f File) error {
	body, err := os.Open(s.path(f.file))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrDamaged
	} else if err != nil {
		return err
	}
	defer body.Close()
	return f.file.verify(body)
}
