package tablefile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/textfile"
)

const (
	blockBytes  = 128 << 10
	maxRowBytes = 1 << 20
)

// flow makes a sheet hold one row at a time.
type flow struct {
	// take is called with a row in the sheet, and bad with a row's fault. An error from either ends the reading.
	take    func() error
	bad     func(error) error
	aliases map[string]heading
	unused  []string
	// failure is a fault that is not one row's.
	failure error
}

// handOn passes on the row that a flowing sheet holds.
func (s *sheet) handOn() error {
	if s.flow == nil {
		return nil
	}
	err := s.flow.take()
	for i := range s.cells {
		s.cells[i] = s.cells[i][:0]
	}
	return err
}

// tolerate returns nil if reading goes on after a row's fault.
func (s *sheet) tolerate(err error) error {
	if s.flow == nil {
		return err
	}
	return s.flow.bad(err)
}

// blocks gives a file's text in whole lines, as readText would.
type blocks struct {
	in       *bufio.Scanner
	encoding string
	// line is the number of the next block's first line.
	line int32
}

func (s *sheet) readFlow(file io.Reader) (err error) {
	in := bufio.NewReader(file)
	head, _ := in.Peek(4) // Reading meets the error again.
	if file = in; bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		if file, err = gzip.NewReader(in); err != nil {
			return faultAt(1, "%v", err)
		}
	} else if err := refuseBinary(head); err != nil {
		return err
	}
	b := &blocks{in: bufio.NewScanner(textfile.NewReader(file)), encoding: s.encoding, line: 1}
	b.in.Buffer(make([]byte, 2*blockBytes), maxBytes)
	b.in.Split(splitBlock)
	text, err := b.next()
	if errors.Is(err, io.EOF) {
		return errNoRows
	} else if err != nil {
		return err
	}
	if text = unfence(text); s.isJSON(text) {
		return s.flowJSON(text, b)
	}
	l, text, line := s.findLayout(text)
	rows := s.flowRecords(text, line, b)
	if date, clock := s.splitTime(l.first); date >= 0 {
		l.first, rows = joinTime(l.first, date, clock), joinedTimes(rows, date, clock)
	}
	if l.named > 0 {
		for _, c := range l.first {
			if c.text != "" && s.heading(c.text).rank == 0 {
				s.flow.unused = append(s.flow.unused, show(c.text))
			}
		}
	}
	return errors.Join(s.readRows(l, rows), s.flow.failure)
}

func splitBlock(data []byte, atEOF bool) (int, []byte, error) {
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	end := bytes.LastIndexByte(data, '\n')
	if end < 0 {
		end = bytes.LastIndexByte(bytes.TrimRight(data, "\r"), '\r') // A last one may be half of \r\n.
	}
	if len(data) < blockBytes || end < 0 {
		return 0, nil, nil
	}
	return end + 1, data[:end+1], nil
}

func (b *blocks) next() (string, error) {
	more := b.in.Scan()
	switch err := b.in.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", faultAt(b.line, "the line is longer than %d MiB; write JSON as a row a line, as jq -c '.[]' does", maxBytes>>20)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum):
		return "", faultAt(b.line, "the compressed file is damaged or cut short")
	case err != nil:
		return "", err
	case !more:
		return "", io.EOF
	}
	text, err := plainText(b.in.Text(), b.encoding)
	if f, ok := errors.AsType[*fault](err); ok {
		f.line += b.line - 1
	}
	b.line += int32(strings.Count(text, "\n"))
	return text, err
}

// flowRecords is records for a text and the blocks after it. It goes on at the line after a fault.
func (s *sheet) flowRecords(text string, line int32, b *blocks) iter.Seq2[[]cell, error] {
	return func(yield func([]cell, error) bool) {
		at := splitter{rest: text, line: line, separator: s.separator}
		var fields []cell
		for ended := false; at.rest != "" || !ended; {
			start := at
			next, err := at.record(fields[:0])
			// A quoted field may go on in the next block.
			if !ended && (start.rest == "" || err != nil && len(start.rest) < maxRowBytes) {
				more, err := b.next()
				if ended = errors.Is(err, io.EOF); err != nil && !ended {
					s.flow.failure = err
					return
				}
				at, at.rest = start, start.rest+more
				continue
			}
			if fields = next; err != nil {
				_, at.rest, _ = strings.Cut(start.rest, "\n")
				at.line = start.line + 1
			}
			if (err != nil || filled(fields) > 0) && !yield(fields, err) {
				return
			}
		}
	}
}

// splitTime finds the two columns in which a logger writes the date and the time of day, or gives -1.
func (s *sheet) splitTime(header []cell) (date, clock int) {
	find := func(names ...string) int {
		return slices.IndexFunc(header, func(c cell) bool {
			h := s.heading(c.text)
			return slices.Contains(names, simplify(c.text)) && h.rank > 0 && slices.Contains(s.table.Key, h.column)
		})
	}
	if date, clock = find("date", "datum"), find("time", "zeit", "uhrzeit"); clock < 0 {
		return -1, -1
	}
	return date, clock
}

func joinTime(fields []cell, date, clock int) []cell {
	if max(date, clock) < len(fields) {
		if text := fields[date].text; simplify(text) != "date" && simplify(text) != "datum" {
			fields[date].text = trim(text + " " + fields[clock].text)
		}
		fields[clock].text = ""
	}
	return fields
}

func joinedTimes(rows iter.Seq2[[]cell, error], date, clock int) iter.Seq2[[]cell, error] {
	return func(yield func([]cell, error) bool) {
		for fields, err := range rows {
			if !yield(joinTime(fields, date, clock), err) {
				return
			}
		}
	}
}
