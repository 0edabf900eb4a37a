package payload

import (
	"bytes"
	"fmt"
)

// decodeInflux reads InfluxDB's line protocol: measurement[,tag=value…] field=value[,…] [time].
func (d *Decoder) decodeInflux(data []byte) (err error) {
	data, pos := trimPadding(data)
	for ; pos < len(data); pos = skipSpace(data, pos) {
		if data[pos] == '#' {
			for pos < len(data) && data[pos] != '\n' {
				pos++
			}
		} else if pos, err = d.influxLine(data, pos); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) influxLine(data []byte, start int) (pos int, err error) {
	if err := d.startRow(start); err != nil {
		return 0, err
	}
	f := &d.flat
	if f.bytes, pos = appendInfluxName(f.bytes, data, start, false); pos == start {
		return 0, influxExpected(data, pos, "a measurement")
	}
	measurement := f.spelled(text, 0)
	for peek(data, pos) == ',' {
		if pos, err = d.influxPair(data, pos+1, (*flatRow).influxTag); err != nil {
			return 0, err
		}
	}
	if peek(data, pos) != ' ' {
		return 0, influxExpected(data, pos, "a space and a field")
	}
	for pos = skipBlanks(data, pos); ; pos++ {
		if pos, err = d.influxPair(data, pos, (*flatRow).influxField); err != nil {
			return 0, err
		}
		if peek(data, pos) != ',' {
			break
		}
	}
	if pos, err = d.influxTime(data, pos); err != nil {
		return 0, err
	}
	d.setField(measurementKey, measurement)
	d.endRow(data[start:pos])
	return pos, nil
}

func (d *Decoder) influxPair(data []byte, start int, read func(*flatRow, []byte, int) (value, int, error)) (pos int, err error) {
	f := &d.flat
	if f.key, pos = appendInfluxName(f.key[:0], data, start, true); pos == start || peek(data, pos) != '=' {
		return 0, influxExpected(data, pos, "name=value")
	}
	v, pos, err := read(f, data, pos+1)
	if err == nil {
		d.setField(f.key, v)
	}
	return pos, err
}

// influxTime reads what follows the fields, as far as the line's end.
func (d *Decoder) influxTime(data []byte, pos int) (int, error) {
	start := skipBlanks(data, pos)
	first := start
	if peek(data, first) == '-' {
		first++
	}
	if end, _ := scanDigits(data, first, 0); end > first && start > pos {
		d.setField(timeKey, d.flat.add(numeral, data[start:end]))
		start = skipBlanks(data, end)
	}
	if start < len(data) && !isLineEnd(data[start]) {
		return 0, influxExpected(data, start, "a whole number as the time, or the line's end")
	}
	return start, nil
}

var measurementKey, timeKey = []byte("measurement"), []byte("time")

// appendInfluxName unescapes a measurement, key or tag, and also returns its end.
func appendInfluxName(to, data []byte, pos int, isKey bool) ([]byte, int) {
	for ; pos < len(data); pos++ {
		c := data[pos]
		if c == ',' || c == ' ' || c == '=' && isKey || c < ' ' && c != '\t' {
			break
		}
		if next := peek(data, pos+1); c == '\\' && (next == ',' || next == ' ' || next == '=' || next == '\\') {
			c, pos = next, pos+1
		}
		to = append(to, c)
	}
	return to, pos
}

func (f *flatRow) influxTag(data []byte, pos int) (_ value, end int, _ error) {
	start := len(f.bytes)
	if f.bytes, end = appendInfluxName(f.bytes, data, pos, false); end == pos {
		return value{}, 0, influxExpected(data, pos, "a tag's value")
	}
	return f.spelled(text, start), end, nil
}

func (f *flatRow) influxField(data []byte, pos int) (value, int, error) {
	if peek(data, pos) == '"' {
		return f.influxString(data, pos)
	}
	end := pos
	for end < len(data) && data[end] != ',' && !isSpace(data[end]) {
		end++
	}
	word := data[pos:end]
	size, _ := measureNumber(word)
	number, suffix := word[:size], string(word[size:min(size+2, len(word))])
	switch {
	case size > 0 && suffix == "",
		size > 0 && (suffix == "i" || suffix == "u" && word[0] != '-') && !bytes.ContainsAny(number, ".eE"):
		return f.add(numeral, number), end, nil
	case isOneOf(word, "t", "true"):
		return value{kind: boolean, i: 1}, end, nil
	case isOneOf(word, "f", "false"):
		return value{kind: boolean}, end, nil
	case isOneOf(bytes.TrimLeft(word, "+-"), "nan", "inf", "infinity"):
		return value{kind: null}, end, nil
	}
	return value{}, 0, influxExpected(data, pos, "a number, a boolean or a string in double quotes")
}

func (f *flatRow) influxString(data []byte, open int) (value, int, error) {
	start := len(f.bytes)
	for pos := open + 1; pos < len(data); pos++ {
		c := data[pos]
		if c == '"' {
			return f.spelled(text, start), pos + 1, nil
		}
		if next := peek(data, pos+1); c == '\\' && (next == '"' || next == '\\') {
			c, pos = next, pos+1
		}
		f.bytes = append(f.bytes, c)
	}
	return value{}, 0, fmt.Errorf("invalid line protocol: the quote at byte %d is never closed", open)
}

func influxExpected(data []byte, pos int, what string) error {
	return expectedIn("line protocol", data, pos, what)
}
