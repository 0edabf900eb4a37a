package spill

import (
	"crypto/sha256"
	"io"

	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Image is an operator's saved state. Its frames end where their contents say,
// so after a change most are as they were, and are not written again.
type Image struct {
	shelf
	frames []frame
	// Size is the bytes of the frames. The file also has those of earlier images.
	Size int64
}

type frame struct {
	piece
	digest [16]byte
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Write replaces the image.
func (m *Image) Write(create Create, save func(*saved.Writer)) error {
	if m.Written > 2*m.Size+16*chunkBytes {
		m.Remove()
		m.frames = nil
	}
	known := make(map[[16]byte]piece, len(m.frames))
	for _, f := range m.frames {
		known[f.digest] = f.piece
	}
	m.frames, m.Size = m.frames[:0], 0
	to := saved.NewWriter(writerFunc(func(data []byte) (_ int, err error) {
		sum := sha256.Sum256(data)
		f, found := frame{digest: [16]byte(sum[:16])}, false
		if f.piece, found = known[f.digest]; !found {
			if f.piece, err = m.put(create, data); err != nil {
				return 0, err
			}
		}
		m.frames, m.Size = append(m.frames, f), m.Size+int64(len(data))
		return len(data), nil
	}))
	to.CutByContents()
	save(to)
	return to.Close()
}

// Load reads the image back, and calls pause before each frame.
func (m *Image) Load(load func(*saved.Reader), pause func()) {
	from := saved.NewReader(&imageReader{image: m, pause: pause})
	load(from)
	if err := from.Close(); err != nil {
		Lose(err)
	}
}

// CopyTo writes what the operator would, without loading it.
func (m *Image) CopyTo(to *saved.Writer) {
	var buf []byte
	for _, f := range m.frames[:len(m.frames)-1] { // The last ends the stream.
		buf = m.get(f.piece, buf)
		to.Frame(buf)
	}
}

// Bytes estimates the memory in use.
func (m *Image) Bytes() int64 { return 32 * int64(cap(m.frames)) }

type imageReader struct {
	image     *Image
	pause     func()
	next      int
	buf, rest []byte
}

func (r *imageReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.next == len(r.image.frames) {
			return 0, io.EOF
		}
		r.pause()
		r.buf = r.image.get(r.image.frames[r.next].piece, r.buf)
		r.rest, r.next = r.buf, r.next+1
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
