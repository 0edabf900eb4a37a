package entryfile

import (
	"bytes"
	"errors"
	"slices"
	"sync"
)

const (
	maxDepth = 24
	// maxNodeBytes keeps a damaged length within a 32-bit int.
	maxNodeBytes    = 1 << 30
	keptBufferBytes = 256 << 10
)

// level says which of the nested buckets a page belongs to.
type level int

const (
	rootLevel    level = iota // holds the bucket of entries
	entriesLevel              // holds small entries, and a bucket for each large one
	largeLevel                // holds one large entry
)

// walk is one pass over a file's tree. It reads no more pages than the file
// has, so it ends whatever the links say.
type walk struct {
	r        *Reader
	from     []byte
	visit    func(key, body []byte) bool // nil to check the structure alone
	pathOnly bool                        // stop at the first leaf of entries
	claimed  []bool                      // the pages seen, when verifying
	budget   uint64

	damaged, done bool
	err           error

	buffers [maxDepth][]byte
	body    []byte
}

var walks = sync.Pool{New: func() any { return new(walk) }}

func (r *Reader) newWalk(from []byte, visit func(key, body []byte) bool) *walk {
	w := walks.Get().(*walk)
	// A damaged length can spend one file's worth, and the rest must still be read.
	*w = walk{r: r, from: from, visit: visit, budget: 4 * r.readable, buffers: w.buffers, body: w.body}
	return w
}

func (w *walk) release() {
	w.r, w.from, w.visit, w.claimed = nil, nil, nil, nil
	large := func(b []byte) bool { return cap(b) > keptBufferBytes }
	if !large(w.body) && !slices.ContainsFunc(w.buffers[:], large) {
		walks.Put(w)
	}
}

func (w *walk) verdict() error {
	if w.err == nil && w.damaged {
		return ErrDamaged
	}
	return w.err
}

func (w *walk) run() { w.node(w.read(w.r.meta.root, 0), rootLevel, 0, nil) }

func (w *walk) freePages() []uint64 {
	p := w.read(w.r.meta.freelist, 0)
	if p == nil {
		return nil
	}
	ids, ok := p.freePages()
	w.damaged = w.damaged || !ok
	return ids
}

// read returns a page with its overflow, or nil.
func (w *walk) read(id uint64, depth int) page {
	if depth >= maxDepth || id < 2 || id >= w.r.readable || w.budget == 0 {
		w.damaged = true
		return nil
	}
	w.budget--
	p := w.extend(w.buffers[depth][:0], id, 1)
	if p == nil {
		return nil
	}
	more := p.overflow()
	if p.id() != id || more >= w.r.readable-id || more > w.budget || more > maxNodeBytes/pageBytes {
		w.damaged = true
		return nil
	}
	w.budget -= more
	w.claim(id, 1+more)
	p = w.extend(p, id+1, more)
	w.buffers[depth] = p
	return p
}

func (w *walk) extend(p page, id, pages uint64) page {
	start, size := len(p), int(pages)*pageBytes
	p = slices.Grow(p, size)[:start+size]
	if _, err := w.r.file.ReadAt(p[start:], int64(id)*pageBytes); isDamage(err) {
		w.damaged = true
		return nil
	} else if err != nil {
		w.err, w.done = err, true
		return nil
	}
	return p
}

func (w *walk) claim(id, pages uint64) {
	for ; w.claimed != nil && pages > 0; id, pages = id+1, pages-1 {
		if id < 2 || id >= uint64(len(w.claimed)) || w.claimed[id] {
			w.damaged = true
			return
		}
		w.claimed[id] = true
	}
}

// node walks a page whose parent says that it starts with the key first.
func (w *walk) node(p page, at level, depth int, first []byte) {
	if p == nil {
		return
	}
	if p.kind() != branchPage && p.kind() != leafPage {
		w.damaged = true
		return
	}
	if e, _ := p.element(0); p.count() == 0 || first != nil && !bytes.Equal(e.key, first) {
		w.damaged = true
	}
	var previous []byte
	for i := 0; i < min(p.count(), len(p)/elementBytes) && !w.done; i++ {
		e, ok := p.element(i)
		if !ok || bytes.Compare(previous, e.key) >= 0 {
			w.damaged = true
		}
		previous = e.key
		switch {
		case !ok:
		case p.kind() == leafPage:
			w.leafElement(e, at, depth)
		case !w.endsBeforeFrom(p, i):
			w.node(w.read(e.child, depth+1), at, depth+1, e.key)
		}
	}
	w.done = w.done || w.pathOnly && at == entriesLevel
}

// endsBeforeFrom reports whether a branch's i-th child can be passed over.
func (w *walk) endsBeforeFrom(p page, i int) bool {
	if i+1 >= p.count() {
		return false
	}
	next, ok := p.element(i + 1)
	return ok && bytes.Compare(next.key, w.from) <= 0
}

func (w *walk) leafElement(e element, at level, depth int) {
	if at == rootLevel && (e.flags != bucketFlag || !bytes.Equal(e.key, bucketName)) {
		w.damaged = true
	}
	switch {
	case at != rootLevel && (w.pathOnly || bytes.Compare(e.key, w.from) < 0):
	case e.flags == bucketFlag && at != largeLevel:
		w.bucket(e.value, at+1, depth+1)
	case e.flags != 0:
		w.damaged = true
	case w.visit != nil:
		w.entry(e)
	}
}

func (w *walk) bucket(value []byte, at level, depth int) {
	switch {
	case len(value) == bucketHeaderBytes:
		w.node(w.read(native.Uint64(value), depth), at, depth, nil)
	case len(value) >= bucketHeaderBytes+pageHeaderBytes && native.Uint64(value) == 0:
		inline := page(value[bucketHeaderBytes:])
		w.damaged = w.damaged || inline.kind() != leafPage || inline.id() != 0
		w.node(inline, at, depth, nil)
	default:
		w.damaged = true
	}
}

func (w *walk) entry(e element) {
	var err error
	if w.body, err = Unseal(w.body[:0], e.key, e.value); errors.Is(err, ErrDamaged) {
		w.damaged = true
	} else if err != nil {
		w.err, w.done = err, true
	} else {
		w.done = !w.visit(e.key, w.body)
	}
}
