package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/sync/sink"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const (
	// refusalsPerRelation refused files are taken to mean that the whole relation is refused.
	refusalsPerRelation = 3
	// refusalsPerSync is how many files a sync passes over before it takes everything to be refused.
	refusalsPerSync = 8
)

// refusedFiles are waiting files that upstream will not take until someone acts, the latest refusal last.
// They go after all others. A wake-up still ends at a refusal, so a wrong password costs one try each time.
type refusedFiles []spool.File

func (r refusedFiles) place(f spool.File) int {
	return slices.IndexFunc(r, func(other spool.File) bool { return other.Name == f.Name })
}

func (r *refusedFiles) add(f spool.File) {
	*r = append(slices.DeleteFunc(*r, func(other spool.File) bool { return other.Name == f.Name }), f)
}

// keepWaiting forgets the files that have left the queue.
func (r *refusedFiles) keepWaiting(queue []spool.File) {
	*r = slices.DeleteFunc(*r, func(f spool.File) bool { return refusedFiles(queue).place(f) < 0 })
}

func (r refusedFiles) many(belongs func(spool.File) bool) bool {
	count := 0
	for _, f := range r {
		if belongs(f) {
			count++
		}
	}
	return count >= refusalsPerRelation
}

// deferred reports whether a file, or its relation, is refused.
func (r refusedFiles) deferred(f spool.File) bool {
	folder, _, _ := strings.Cut(f.Name, "/")
	return r.place(f) >= 0 || r.many(func(other spool.File) bool { return strings.HasPrefix(other.Name, folder+"/") })
}

// inTurn puts the refused files of a queue last.
func (r refusedFiles) inTurn(queue []spool.File) []spool.File {
	if len(r) > 0 {
		order.Stable(queue, func(a, b spool.File) int { return cmp.Compare(r.place(a), r.place(b)) })
	}
	return queue
}

// drain is drainWanted, first for all that has not been refused, and then for the rest.
func (w *wakeUp) drain(sources []*source, wanted func(spool.File) bool) error {
	u := &w.core.upstream
	u.refused.keepWaiting(w.core.spool.Queue())
	drainOthers := func() error {
		others := slices.DeleteFunc(slices.Clone(sources), func(s *source) bool {
			return u.refused.many(func(f spool.File) bool { return f.Of(s.def.Name) })
		})
		return w.drainWanted(others, func(f spool.File) bool { return wanted(f) && !u.refused.deferred(f) })
	}
	first := drainOthers()
	for tries, err := 1, first; w.forced && sink.NeedsUser(err) && tries < refusalsPerSync; tries++ {
		err = drainOthers()
	}
	if first != nil || u.held != nil || len(u.refused) == 0 {
		return first
	}
	return w.drainWanted(sources, wanted)
}
