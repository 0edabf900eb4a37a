package deltastore

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Outputs lists every output that has ever had a message.
func (s *Store) Outputs() []string { return slices.Sorted(maps.Keys(s.outbox.queues)) }

// PruneOutbox frees the space of messages that no longer wait, where others keep their file alive.
// It follows the last commit, and rewrites a file only if that halves it.
func (s *Store) PruneOutbox() error {
	o := &s.outbox
	for i := len(o.carried) - 1; i >= 0; i-- {
		f := &o.carried[i]
		var live, dead int
		err := f.each([]byte{outboxPrefix}, func(key, body []byte) bool {
			if o.stillNeeds(key, body) {
				live += len(body)
			} else {
				dead += len(body)
			}
			return true
		})
		switch {
		case err != nil || dead <= live:
		case live > 0:
			err = s.rewriteCarried(f)
		default:
			if err = f.remove(); err == nil {
				o.carried = slices.Delete(o.carried, i, i+1)
			}
		}
		if err != nil {
			return fmt.Errorf("free space in the outbox: %w", err)
		}
	}
	return nil
}

func (o *outbox) stillNeeds(key, body []byte) bool {
	q := o.queues[(&row.Reader{Rest: body}).Text()]
	return isOutboxKey(key) && q != nil && binary.BigEndian.Uint64(key[outboxKeyBytes-8:]) > q.savedDelivered
}

func (s *Store) rewriteCarried(f *file) error {
	out := bulkFile{path: f.path, noSync: s.options.NoSync}
	defer out.close()
	err := f.each([]byte{outboxPrefix}, func(key, body []byte) bool {
		if s.outbox.stillNeeds(key, body) {
			out.add(key, body)
		}
		return out.err == nil
	})
	if err == nil {
		err = out.publish()
	}
	f.measure()
	return err
}
