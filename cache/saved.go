package cache

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/crocoedge/crocoedge/cache/internal/policy"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
)

// What survives a restart:
//
//	version (1 byte) | model | count (uvarint) | each advice: statement, five varints | CRC-32 of all before it (4 bytes)
const savedVersion = 1

var errDamaged = errors.New("it is damaged")

func (a *Advice) numbers() []*int64 {
	return []*int64{&a.Queries, &a.LastAt, &a.Saves, &a.Costs, &a.Bytes}
}

// Unsaved reports whether anything may have been learned since the last Save.
func (c *Cache) Unsaved() bool { return c.changed }

// Save returns the model and some advice as bytes, or nil if there is nothing to remember or to take back.
func (c *Cache) Save(advice []Advice) []byte {
	if c.changed = false; c.policy.Model.Runs == 0 && len(advice) == 0 && len(c.earlierAdvice) == 0 {
		return nil
	}
	to := binary.AppendUvarint(c.policy.Model.Append([]byte{savedVersion}), uint64(len(advice)))
	for _, a := range advice {
		to = row.AppendString(to, a.Statement)
		for _, n := range a.numbers() {
			to = binary.AppendVarint(to, *n)
		}
	}
	return binary.LittleEndian.AppendUint32(to, crc32.ChecksumIEEE(to))
}

// Load takes what Save returned. After an error the cache is as it was.
func (c *Cache) Load(saved []byte) error {
	end := len(saved) - crc32.Size
	if end < 1 || binary.LittleEndian.Uint32(saved[end:]) != crc32.ChecksumIEEE(saved[:end]) {
		return errDamaged
	}
	if err := newer.Check("cache model", saved[0], savedVersion); err != nil {
		return err
	}
	r := row.Reader{Rest: saved[1:end]}
	model := policy.ReadModel(&r)
	advice := make([]Advice, min(r.Count(), mostAdvice))
	for i := range advice {
		advice[i].Statement = r.Text()
		for _, n := range advice[i].numbers() {
			*n = r.Varint()
		}
	}
	if r.Err != nil || len(r.Rest) > 0 {
		return errDamaged
	}
	c.policy.Model, c.earlierAdvice = model, advice
	return nil
}
