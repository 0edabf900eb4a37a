package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
)

func wide(order binary.AppendByteOrder, text string) (b []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return b
}

func TestEveryEncodingReadsAlike(t *testing.T) {
	for _, text := range []string{"", "7", "42", "a é\r\n", strings.Repeat("x€🔋", 3000)} {
		for _, marked := range []string{text, "\ufeff" + text} {
			for _, saved := range [][]byte{[]byte(marked), wide(binary.LittleEndian, marked), wide(binary.BigEndian, marked)} {
				if err := iotest.TestReader(NewReader(iotest.OneByteReader(bytes.NewReader(saved))), []byte(text)); err != nil {
					t.Errorf("% .12x: %.100v", saved, err)
				}
			}
		}
	}
}

func TestHalfACharacterIsReplaced(t *testing.T) {
	got, err := io.ReadAll(NewReader(strings.NewReader("\xff\xfe\x3d\xd8a\x00b")))
	if string(got) != "\ufffda\ufffd" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEarlyErrorIsKept(t *testing.T) {
	if _, err := io.ReadAll(NewReader(iotest.TimeoutReader(strings.NewReader("a")))); !errors.Is(err, iotest.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestReadLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte("1234"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 4); string(got) != "1234" {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if _, err := Read(path, 3); err == nil {
		t.Error("read past the limit")
	}
}
