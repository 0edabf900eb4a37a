package payload

import (
	"bytes"
	"fmt"
)

// csvLayout is what a stream says of its lines.
type csvLayout struct {
	// delimiter is empty if it is detected in each message.
	delimiter []byte
	// fields is how many the stream reads, needed or not.
	fields int
	// used is the delimiter of the message in hand.
	used []byte
}

var tab, semicolon, comma = []byte("\t"), []byte(";"), []byte(",")

func (d *Decoder) decodeCSV(data []byte) (err error) {
	// Tabs are not padding here: they may delimit empty fields.
	data = bytes.TrimRight(data, "\x00 \r\n")
	pos := len(data) - len(bytes.TrimLeft(bytes.TrimPrefix(data, []byte(byteOrderMark)), " \r\n"))
	delimiter := d.csv.delimiter
	if len(delimiter) == 0 {
		delimiter = detectDelimiter(data[pos:], d.csv.fields, d.decimalComma)
	}
	for d.csv.used = delimiter; pos < len(data); {
		if next := skipBlanks(data, pos); next == len(data) || isLineEnd(data[next]) {
			pos = next + 1
		} else if pos, err = d.csvLine(data, pos, delimiter); err != nil {
			return err
		}
	}
	return nil
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func skipBlanks(data []byte, pos int) int {
	for c := peek(data, pos); c == ' ' || c == '\t'; c = peek(data, pos) {
		pos++
	}
	return pos
}

// detectDelimiter looks at the first line that has any, outside quotes. A tab or
// a semicolon beats a comma, which may be a decimal mark, unless only commas give
// enough fields and one of them cannot be a decimal mark.
func detectDelimiter(data []byte, fields int, decimalComma bool) []byte {
	var tabs, semicolons, commas int
	var quoted, surelyComma bool
	for i, c := range data {
		if !quoted && isLineEnd(c) && tabs+semicolons+commas > 0 {
			break
		}
		switch {
		case c == '"':
			quoted = !quoted && (i == 0 || bytes.IndexByte([]byte("\t;,\r\n \""), data[i-1]) >= 0)
		case quoted:
		case c == '\t':
			tabs++
		case c == ';':
			semicolons++
		case c == ',':
			commas++
			surelyComma = surelyComma || peek(data, i-1)-'0' > 9 || peek(data, i+1)-'0' > 9
		}
	}
	switch {
	case surelyComma && commas+1 >= fields && max(tabs, semicolons)+1 < fields:
		return comma
	case tabs > 0 && (tabs >= semicolons || tabs+1 >= fields):
		return tab
	case semicolons > 0 || decimalComma && !surelyComma && fields <= 1:
		return semicolon
	}
	return comma
}

func (d *Decoder) csvLine(data []byte, start int, delimiter []byte) (pos int, err error) {
	if err := d.startRow(start); err != nil {
		return 0, err
	}
	for i, pos := 0, start; ; i, pos = i+1, pos+len(delimiter) {
		var field []byte
		var quoted bool
		if field, quoted, pos, err = csvField(data, pos, delimiter); err != nil {
			return 0, err
		}
		if n := d.rowTree.element(i); n != nil {
			n.found = d.flat.addCSV(field, quoted)
		}
		if d.flat.watch != nil {
			d.flat.watch(nil, d.flat.addCSV(field, quoted))
		}
		if pos == len(data) || isLineEnd(data[pos]) {
			d.endRow(data[start:pos])
			return pos, nil
		}
	}
}

// csvField returns the field at pos without its quotes, and where the delimiter or line end after it is.
func csvField(data []byte, pos int, delimiter []byte) (field []byte, quoted bool, end int, err error) {
	ends := func(at int) bool {
		return at == len(data) || isLineEnd(data[at]) || data[at] == delimiter[0] && bytes.HasPrefix(data[at:], delimiter)
	}
	for end = pos; !ends(end) && data[end] == ' '; {
		end++
	}
	if peek(data, end) != '"' {
		for ; !ends(end); end++ {
			if isBinary(data[end]) {
				return nil, false, 0, fmt.Errorf("invalid CSV: the control character %q at byte %d", data[end], end)
			}
		}
		return data[pos:end], false, end, nil
	}
	open := end
	for peek(data, end) == '"' {
		size := bytes.IndexByte(data[end+1:], '"')
		if size < 0 {
			return nil, false, 0, fmt.Errorf("invalid CSV: the quote at byte %d is never closed", open)
		}
		end += size + 2
	}
	field = data[open+1 : end-1]
	for ; !ends(end); end++ {
		if data[end] != ' ' {
			return nil, false, 0, fmt.Errorf("invalid CSV: expected %q or the line's end after a closing quote, at byte %d", delimiter, end)
		}
	}
	return field, true, end, nil
}

func (f *flatRow) addCSV(field []byte, quoted bool) value {
	start := len(f.bytes)
	for quoted {
		i := bytes.IndexByte(field, '"')
		if i < 0 {
			break
		}
		f.bytes, field = append(f.bytes, field[:i+1]...), field[i+2:]
	}
	f.bytes = append(f.bytes, field...)
	return f.spelled(text, start)
}
