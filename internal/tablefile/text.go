package tablefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", maxBytes>>20)

// readText returns a file as UTF-8 with \n for every line break.
func readText(path, encoding string) (string, error) {
	data, err := readBytes(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	} else if err != nil {
		return "", err
	}
	switch err := refuseBinary(data); {
	case err != nil:
		return "", err
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return "", faultAt(1, "the file is compressed; unpack it with gunzip")
	case encoding == "utf-16" && !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) && !bytes.HasPrefix(data, []byte{0}):
		data = append([]byte("\xff\xfe"), data...)
	}
	if data, err = io.ReadAll(textfile.NewReader(bytes.NewReader(data))); err != nil {
		return "", err
	}
	text, err := plainText(string(data), encoding)
	return unfence(text), err
}

func refuseBinary(head []byte) error {
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")) {
		return faultAt(1, "this is a spreadsheet (.xlsx, .xls or .ods) or an archive; save the sheet as CSV")
	}
	return nil
}

func plainText(text, encoding string) (string, error) {
	// DOS ends a file with Ctrl-Z, and files that were joined have a mark where each began.
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(strings.TrimSuffix(text, "\x1a"))
	if at := strings.IndexByte(text, 0); at >= 0 {
		return "", faultAt(lineAt(text, at), "the file holds a zero byte, so it is damaged or is not text; if it is UTF-16, set encoding = 'utf-16'")
	}
	return toUTF8(text, encoding)
}

// unfence drops the ``` lines around text that was pasted from Markdown, and keeps the line numbers.
func unfence(text string) string {
	inside, closed := strings.CutSuffix(strings.TrimRight(text, " \n"), "\n```")
	if end := strings.IndexByte(inside, '\n'); closed && end >= 0 && strings.HasPrefix(inside, "```") {
		return inside[end:]
	}
	return text
}

func readBytes(path string) ([]byte, error) {
	// Opening a pipe would wait for its writer.
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("this is not a regular file")
	case info.Size() > maxBytes:
		return nil, errTooLarge
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	return data, err
}

func lineAt(text string, offset int) int32 { return int32(strings.Count(text[:offset], "\n") + 1) }

func toUTF8(text, encoding string) (string, error) {
	if encoding == "windows-1252" || encoding == "latin-1" {
		return fromWindows1252(text), nil
	}
	invalid, wide := -1, false
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 && invalid < 0 {
			invalid = i
		}
		i, wide = i+size, wide || size > 1
	}
	switch {
	case invalid < 0:
		return text, nil
	case wide || encoding != "":
		return "", faultAt(lineAt(text, invalid), "the byte 0x%02x is not UTF-8; save the file as UTF-8, or set encoding = 'windows-1252'", text[invalid])
	}
	return fromWindows1252(text), nil
}

// fromWindows1252 also reads Latin-1, which has only control codes where the two differ.
func fromWindows1252(text string) string {
	from0x80 := []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ")
	var out strings.Builder
	for _, b := range []byte(text) {
		if b >= 0x80 && b < 0xa0 {
			out.WriteRune(from0x80[b-0x80])
		} else {
			out.WriteRune(rune(b))
		}
	}
	return out.String()
}
