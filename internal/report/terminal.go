package report

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/row"
)

// maxPadding keeps one huge cell from widening every row.
const maxPadding = 80

// printGrid aligns rows of cells. It walks them twice, to measure and to print,
// and so keeps none. Columns marked in right are aligned to the right.
func printGrid(out *bufio.Writer, indent string, header []string, right []bool, rows iter.Seq[[]string]) {
	widths := make([]int, len(header))
	measure := func(cells []string) bool {
		for i, cell := range cells {
			widths[i] = max(widths[i], min(width(escape(cell)), maxPadding))
		}
		return true
	}
	emit := func(cells []string) bool {
		line := append(out.AvailableBuffer(), indent...)
		for i, cell := range cells {
			cell = escape(cell)
			padding := strings.Repeat(" ", max(widths[i]-width(cell), 0))
			if right[i] {
				cell, padding = padding, cell
			}
			line = append(append(append(line, cell...), padding...), "  "...)
		}
		_, err := out.Write(append(bytes.TrimRight(line, " "), '\n'))
		return err == nil
	}
	measure(header)
	rows(measure)
	rules := make([]string, len(header))
	for i := range rules {
		rules[i] = strings.Repeat("-", widths[i])
	}
	emit(header)
	emit(rules)
	rows(emit)
}

// escape spells out whatever could move the cursor, reorder text or command a terminal.
func escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isUnsafe(r) || r == utf8.RuneError && size == 1 {
			out = append(out, strings.Trim(strconv.Quote(text[:size]), `"`)...)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}

func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r > 0xff && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// doubleWidth approximates East Asian Width: CJK, Hangul, full-width forms and emoji.
var doubleWidth = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x1100, Hi: 0x115f, Stride: 1}, {Lo: 0x2e80, Hi: 0xa4cf, Stride: 1}, {Lo: 0xac00, Hi: 0xd7a3, Stride: 1},
		{Lo: 0xf900, Hi: 0xfaff, Stride: 1}, {Lo: 0xff01, Hi: 0xff60, Stride: 1},
	},
	R32: []unicode.Range32{{Lo: 0x1f300, Hi: 0x1faff, Stride: 1}, {Lo: 0x20000, Hi: 0x3fffd, Stride: 1}},
}

// width counts the terminal cells that text takes.
func width(text string) (cells int) {
	for _, r := range text {
		switch {
		case r < 0x300:
			cells++
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case unicode.Is(doubleWidth, r):
			cells += 2
		default:
			cells++
		}
	}
	return cells
}

// age spells a number of microseconds in its two largest units.
func age(micros int64) string {
	switch {
	case micros < row.Minute:
		return fmt.Sprintf("%ds", max(micros, 0)/row.Second)
	case micros < row.Hour:
		return fmt.Sprintf("%dm %ds", micros/row.Minute, micros%row.Minute/row.Second)
	case micros < row.Day:
		return fmt.Sprintf("%dh %dm", micros/row.Hour, micros%row.Hour/row.Minute)
	}
	return fmt.Sprintf("%dd %dh", micros/row.Day, micros%row.Day/row.Hour)
}

func byteSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	const prefixes = "KMGTPE"
	size, i := float64(n)/1024, 0
	for ; size >= 1023.95; i++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, prefixes[i])
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
