package wire

// frame reads fields in turn. After its first error it reads nothing more.
type frame struct {
	data []byte
	// at is where the last item read starts, and pos where it ends.
	at, pos int
	item    Item
	err     error
}

func (f *frame) fail(format string, args ...any) {
	if f.err == nil {
		f.err = errorAt(f.at, format, args...)
	}
}

func (f *frame) read(it *Item) {
	if f.err == nil {
		f.at = f.pos
		f.pos, f.err = it.Read(f.data, f.pos)
	}
}

func (f *frame) more(l *List) bool {
	l.Pos = f.pos
	more := f.err == nil && l.More(f.data)
	f.pos = l.Pos
	return more
}

func (f *frame) open(what string) List {
	if f.read(&f.item); f.item.Kind != Array {
		f.fail("%s must be an array", what)
	}
	return List{Left: f.item.Len}
}

// next steps to an element that l must have.
func (f *frame) next(l *List, what string) *frame {
	if l.Left--; l.Left < 0 {
		f.nextUndeclared(l, what)
	}
	return f
}

func (f *frame) nextUndeclared(l *List, what string) {
	if l.Left++; !f.more(l) {
		f.at = f.pos
		f.fail("%s is missing", what)
	}
}

func (f *frame) scalar(what string, it *Item) {
	if f.read(it); it.Kind == Array || it.Kind == Map {
		f.fail("%s must not be an array or a map", what)
	}
}

func (f *frame) field(l *List, what string) *Item {
	f.next(l, what).scalar(what, &f.item)
	return &f.item
}

func (f *frame) unsigned(what string, limit uint64) uint64 {
	it := &f.item
	switch f.read(it); {
	case (it.Kind != Int && it.Kind != Big) || it.Number() < 0:
		f.fail("%s must be an unsigned integer", what)
	case uint64(it.Int) > limit:
		f.fail("%s is %d, above its limit of %d,", what, uint64(it.Int), limit)
	default:
		return uint64(it.Int)
	}
	return 0
}

func (f *frame) signed(what string) int64 {
	if f.read(&f.item); f.item.Kind != Int {
		f.fail("%s must be an integer within int64", what)
	}
	return f.item.Int
}

func (f *frame) bytes(what string) []byte {
	if f.read(&f.item); f.item.Kind != Bytes {
		f.fail("%s must be a byte string", what)
	}
	return f.item.Data
}
