// Package textfile reads text that any editor or shell may have saved. A byte
// order mark is dropped and UTF-16 becomes UTF-8; all other bytes, line endings
// included, pass through unchanged.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"
)

// Read returns a file's text. It refuses text of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file), limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is longer than %d bytes", path, limit)
	}
	return text, nil
}

// NewReader returns the text of r, and waits for its first three bytes. UTF-16
// with no mark is recognised if it starts with an ASCII character.
func NewReader(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	head, err := in.Peek(3)
	if err != nil {
		// Peek has taken the error, and r need not repeat it.
		in = bufio.NewReader(io.MultiReader(bytes.NewReader(head), failed{err}))
	}
	for _, m := range marks {
		if bytes.HasPrefix(head, []byte(m.bytes)) {
			_, _ = in.Discard(len(m.bytes)) // They are buffered.
			if m.order == nil {
				return in
			}
			return &wideReader{in: in, order: m.order}
		}
	}
	switch {
	case len(head) < 2:
	case isASCII(head[0]) && head[1] == 0:
		return &wideReader{in: in, order: binary.LittleEndian}
	case head[0] == 0 && isASCII(head[1]):
		return &wideReader{in: in, order: binary.BigEndian}
	}
	return in
}

var marks = []struct {
	bytes string
	order binary.ByteOrder
}{{"\xef\xbb\xbf", nil}, {"\xff\xfe", binary.LittleEndian}, {"\xfe\xff", binary.BigEndian}}

func isASCII(b byte) bool { return b > 0 && b < utf8.RuneSelf }

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// wideReader converts UTF-16. Half a character becomes U+FFFD.
type wideReader struct {
	in    *bufio.Reader
	order binary.ByteOrder
	ready bytes.Buffer
	err   error
}

func (w *wideReader) Read(p []byte) (int, error) {
	for w.err == nil && w.ready.Len() < len(p) && (w.ready.Len() == 0 || w.in.Buffered() >= 4) {
		w.convert()
	}
	if w.ready.Len() == 0 {
		return 0, w.err
	}
	return w.ready.Read(p)
}

func (w *wideReader) convert() {
	unit, err := w.in.Peek(2)
	if err != nil {
		if w.err = err; len(unit) > 0 {
			w.ready.WriteRune(utf8.RuneError)
		}
		return
	}
	r, size := rune(w.order.Uint16(unit)), 2
	if utf16.IsSurrogate(r) {
		if pair, err := w.in.Peek(4); err == nil {
			if whole := utf16.DecodeRune(r, rune(w.order.Uint16(pair[2:]))); whole != utf8.RuneError {
				r, size = whole, 4
			}
		}
	}
	_, w.err = w.in.Discard(size)
	w.ready.WriteRune(r)
}
