package deltastore

import (
	"fmt"
	"slices"
)

const maxLosses = 100

// loss is one finding of damage. If records went, they lay in [from, to).
type loss struct {
	from, to uint64
	text     string
}

// Lost describes the latest hundred findings of damage in the store's life,
// oldest first. Damage to an older file is found when it is read.
func (s *Store) Lost() []string {
	var texts []string
	for _, l := range s.manifest.losses {
		texts = append(texts, l.text)
	}
	return texts
}

// noteLoss remembers a loss, once. It does not save the manifest.
func (s *Store) noteLoss(found loss) {
	m := &s.manifest
	if slices.Contains(m.losses, found) {
		return
	}
	m.losses, m.unsaved = append(m.losses, found), true
	m.losses = m.losses[max(0, len(m.losses)-maxLosses):]
}

func (s *Store) noteDamage(format string, args ...any) {
	s.noteLoss(loss{text: fmt.Sprintf(format, args...)})
}

// noteLostRecords remembers whatever part of [from, to) is not yet known to be lost.
func (s *Store) noteLostRecords(f file, from, to uint64) {
	if from >= to {
		return
	}
	for _, l := range s.manifest.losses {
		if l.from < to && from < l.to {
			s.noteLostRecords(f, from, l.from)
			s.noteLostRecords(f, l.to, to)
			return
		}
	}
	s.noteLoss(loss{from, to, fmt.Sprintf("records %d to %d are lost: %s is damaged, or the file after it is missing", from, to-1, f.name())})
}

// saveLosses stores new findings if it can. If not, the next commit does.
func (s *Store) saveLosses() {
	if s.manifest.unsaved && s.lock != nil {
		_ = s.saveManifest()
	}
}
