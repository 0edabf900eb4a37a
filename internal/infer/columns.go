package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	maxColumns   = 200
	maxPathBytes = 1024
	// An array of scalars up to maxTuple long has a column for each. A longer one is TEXT.
	maxTuple   = 8
	numberType = row.Float
)

// layout is where a stream's rows and fields are in its messages.
type layout struct {
	rows   string
	leaves []leaf
}

// leaf is a place that gets a column.
type leaf struct {
	*shape
	path string
	// words are the keys and indexes on the way, to name it by.
	words    []string
	fromRoot bool
	// clashes is set if a key beside it differs only in case.
	clashes bool
}

func newLayout(format int, root *shape, b *budget) (l layout) {
	top, each := leaf{shape: root, path: "$"}, cmp.Or(root.each, &shape{})
	switch {
	case format == asCSV:
		l.positions(leaf{shape: root, path: "$", words: []string{"field"}})
	case root.objects+each.objects > 0:
		root.merge(each, b)
		var rows *shape
		if rows, l.rows = findRows(root, "$", root.objects); rows != nil {
			l.fields(leaf{shape: rows.each, path: "$"}, nil)
		}
		top.fromRoot = rows != nil
		l.fields(top, rows)
	case root.scalars == 0 && each.arrays > 0 && each.scalars == 0 && isTuple(each):
		l.rows = "$"
		l.positions(leaf{shape: each, path: "$", words: []string{"field"}})
	case root.scalars == 0 && isTuple(root) && root.shortest == root.longest:
		l.positions(leaf{shape: root, path: "$", words: []string{"field"}})
	default:
		// A top-level array is a row for each element.
		root.arrays = 0
		root.merge(each, b)
		l.leaves = []leaf{top}
	}
	return l
}

func isTuple(s *shape) bool {
	return s.each != nil && s.each.objects+s.each.arrays == 0 && s.longest <= maxTuple
}

// radioKeys name LoRaWAN's lists of the gateways that heard a message, which are not readings.
var radioKeys = []string{"rx_metadata", "rxInfo", "gateways", "hotspots"}

// findRows returns the largest array of objects that every message has.
func findRows(s *shape, path string, messages int64) (rows *shape, rowsPath string) {
	for _, f := range s.fields {
		found, foundPath := f, path+step(f.key)
		if f.arrays < messages || f.objects+f.scalars > 0 || f.each == nil || len(f.each.fields) == 0 || slices.Contains(radioKeys, f.key) {
			found, foundPath = findRows(f, foundPath, messages)
		}
		if found != nil && (rows == nil || found.each.objects > rows.each.objects) {
			rows, rowsPath = found, foundPath
		}
	}
	return rows, rowsPath
}

func (at leaf) below(s *shape, step, word string) leaf {
	return leaf{shape: s, path: at.path + step, words: append(slices.Clip(at.words), word), fromRoot: at.fromRoot}
}

func (l *layout) fields(at leaf, skip *shape) {
	for _, f := range at.fields {
		if child := at.below(f, step(f.key), f.key); f != skip {
			child.clashes = slices.ContainsFunc(at.fields, func(o *shape) bool { return o != f && strings.EqualFold(o.key, f.key) })
			l.collect(child, skip)
		}
	}
}

func (l *layout) positions(at leaf) {
	for i, s := range at.at {
		l.leaves = append(l.leaves, at.below(s, fmt.Sprintf("[%d]", i), strconv.Itoa(i+1)))
	}
}

func (l *layout) collect(at leaf, skip *shape) {
	onlyArrays := at.arrays > 0 && at.objects+at.scalars == 0
	switch {
	case len(l.leaves) > maxColumns:
	case len(at.fields) > 0 && at.arrays+at.scalars == 0 && len(at.path) < maxPathBytes:
		l.fields(at, skip)
	case onlyArrays && isTuple(at.shape):
		// The elements of a vector are alike, even if one happened to be whole.
		for _, s := range at.at {
			s.traits |= at.each.traits & fractional
		}
		l.positions(at)
	case onlyArrays && at.each != nil && len(at.each.fields) > 0 && len(at.path) < maxPathBytes:
		l.collect(at.below(at.each, "[0]", "1"), skip)
	default:
		l.leaves = append(l.leaves, at)
	}
}

func (at leaf) lastWord() string {
	if len(at.words) == 0 {
		return ""
	}
	return at.words[len(at.words)-1]
}

// columnType returns a type that takes every value seen, and what its reader should know.
// commas says whether the stream has decimal = ','.
func (at leaf) columnType(format int, commas bool) (t row.Type, remark string) {
	name := at.lastWord()
	switch {
	case at.objects+at.arrays > 0:
		return row.Text, "JSON text, as it is not always a single value"
	case at.scalars == 0 && (len(at.words) == 0 || hasWord(name, measureWords)):
		return row.Float, "never had a value, so the type is a guess"
	case at.scalars == 0:
		return row.Text, "never had a value, so the type is a guess"
	case at.has(ambiguousComma) && !commas:
		return row.Text, "is the comma a decimal mark? Then make this DOUBLE and set decimal = ','"
	case at.fits(row.Timestamp) && at.isTime(name):
		if at.has(zoneless) {
			remark = "has no zone, and is read as UTC unless you set timezone"
		}
		return row.Timestamp, remark
	case at.fits(row.Bool) && at.numbers < at.scalars:
		return row.Bool, ""
	case !at.fits(row.Float) && at.numbers >= at.scalars/2 && at.numbers > 0:
		return row.Text, "often a number: DOUBLE would make " + strconv.QuoteToGraphic(at.odd) + " NULL"
	case !at.fits(row.Float), at.has(code), at.has(quoted) && (format == asInflux || hasWord(name, labelWords)), at.has(quoted) && at.has(huge) && !at.fits(row.Int):
		return row.Text, ""
	case at.fits(row.Int) && !at.has(fractional|withUnit) && (at.has(huge) || format != asText && format != asInflux && !hasWord(name, measureWords)):
		return row.Int, ""
	case at.has(withUnit):
		return row.Float, "the unit is dropped"
	}
	return row.Float, ""
}

func (at leaf) isTime(name string) bool {
	return at.has(surelyTime) || at.recent == at.scalars && !hasWord(name, labelWords) || at.has(plausibleTime) && (isTimeName(name) || at.recent > at.scalars/2)
}

// timeRank is how well a TIMESTAMP suits as the event time. At 0 it does not.
func (at leaf) timeRank() (rank int64) {
	name := strings.ToLower(at.lastWord())
	plain := slices.Contains(timeWords, name)
	if at.recent == 0 && !plain {
		return 0
	}
	for _, merit := range []bool{at.recent > 0, !strings.Contains(at.path, "[0]."), !at.fromRoot, plain, isTimeName(name), len(at.words) == 1} {
		if rank *= 2; merit {
			rank++
		}
	}
	return rank + 1
}
