package keys

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	// A shorter batch than leastRows is not worth remembering.
	leastRows = 32
	// A Recent starts again when it has this many entries, or this much long text.
	maxEntries, maxTextBytes = 1 << 14, 256 << 10
	// keptSlots is the most that Forget holds on to.
	keptSlots = 256
	// restBatches go by unremembered after most keys have turned out new.
	restBatches = 32
)

// Recent remembers the ids of the keys that were met lately, by the columns' own words, so that most
// rows need no key built, hashed or compared. It is a trie with a level for each column, in one flat
// hash table. A dictionary code stands in for the first level. The zero Recent is ready.
type Recent struct {
	slots   []edge // open addressing with linear probing; a power of two long
	entries int
	seed    uint64
	// byCode has an id plus one for each code, if the key is one coded column.
	byCode []int32
	// dictionaries has, by column, the one whose codes are in the trie.
	dictionaries []row.Dictionary
	// long numbers the texts that have no code and do not fit a word.
	long *Table

	rows, misses, rest int
	key                []byte
	words              []int64
}

// edge leads from a node, by a value, to a node or at the last level to an id. It holds that plus one, or 0 if it is free.
type edge struct {
	word     int64
	from, to int32
}

// Forget must follow any change to the ids that were found.
func (r *Recent) Forget() {
	if r.rows == 0 {
		return
	}
	if 2*r.misses > r.rows {
		r.rest = restBatches
	}
	if len(r.slots) > keptSlots {
		r.slots = nil
	}
	clear(r.slots)
	r.entries, r.rows, r.misses, r.byCode, r.long = 0, 0, 0, nil, nil
}

// Find sets ids[i] to what find gives for the key of row i. It calls find in the order of the rows, and at
// least once for each key that it has not met since Forget.
func (r *Recent) Find(ids []int32, cols []row.Vector, find func(key []byte) int32) {
	if len(ids) < leastRows || !r.prepare(cols, len(ids)) {
		for i := range ids {
			r.key = Append(r.key[:0], cols, i)
			ids[i] = find(r.key)
		}
		return
	}
	miss := func(i int) int32 {
		r.key, r.misses = Append(r.key[:0], cols, i), r.misses+1
		return find(r.key)
	}
	levels := cols
	switch first := &cols[0]; {
	case first.Coded() && len(cols) == 1:
		r.findCodes(ids, first.Codes, miss)
		return
	case first.Coded():
		copy(ids, first.Codes)
		levels = cols[1:]
	default:
		clear(ids)
	}
	for c := range levels[1:] {
		r.descend(ids, r.wordsOf(&levels[c], ids), nil)
	}
	r.descend(ids, r.wordsOf(&levels[len(levels)-1], ids), miss)
}

// prepare reports whether a batch should go by the trie.
func (r *Recent) prepare(cols []row.Vector, rows int) bool {
	if len(r.dictionaries) != len(cols) {
		r.dictionaries, r.seed = make([]row.Dictionary, len(cols)), rand.Uint64()
	}
	for c := range cols {
		var dictionary row.Dictionary
		if cols[c].Coded() {
			dictionary = cols[c].Dictionary
		}
		if dictionary != r.dictionaries[c] {
			r.Forget()
			r.dictionaries[c] = dictionary
		}
	}
	if r.entries >= maxEntries || r.long != nil && r.long.KeyBytes() >= maxTextBytes || r.rows >= math.MaxInt32/2 {
		r.Forget()
	}
	if r.rest > 0 {
		r.rest--
		return false
	}
	r.rows += rows
	return true
}

func (r *Recent) findCodes(ids, codes []int32, miss func(row int) int32) {
	byCode := r.byCode
	for i, code := range codes[:len(ids)] {
		if uint(code) >= uint(len(byCode)) {
			byCode = append(byCode, make([]int32, int(code)+1-len(byCode))...)
		}
		if byCode[code] == 0 {
			byCode[code] = miss(i) + 1
		}
		ids[i] = byCode[code] - 1
	}
	r.byCode = byCode
}

// wordsOf returns a word for each row, such that equal words are equal values. It marks a NULL by inverting the row's node.
func (r *Recent) wordsOf(col *row.Vector, nodes []int32) []int64 {
	if len(col.Ints) > 0 && len(col.Nulls) == 0 {
		return col.Ints
	}
	r.words = slices.Grow(r.words[:0], len(nodes))[:len(nodes)]
	words := r.words
	switch {
	case col.Coded():
		for i, code := range col.Codes {
			words[i] = int64(code)
		}
	case len(col.Texts) > 0:
		for i, text := range col.Texts {
			words[i] = r.wordOf(text)
		}
	case len(col.Floats) > 0:
		for i, x := range col.Floats {
			words[i] = int64(math.Float64bits(x))
		}
	default:
		copy(words, col.Ints)
	}
	for i, null := range col.Nulls {
		if null {
			words[i], nodes[i] = 0, ^nodes[i]
		}
	}
	return words
}

// wordOf packs a short text behind its length, and gives a longer one a negative number.
func (r *Recent) wordOf(text string) int64 {
	if len(text) < 8 {
		word := int64(len(text))
		for i := range len(text) {
			word = word<<8 | int64(text[i])
		}
		return word
	}
	if r.long == nil {
		r.long = NewTable()
	}
	r.key = append(r.key[:0], text...)
	id, _ := r.long.Add(r.key)
	return ^int64(id)
}

// descend moves each row from its node along the edge for its word. At the last level, miss gives the ids.
func (r *Recent) descend(nodes []int32, words []int64, miss func(row int) int32) {
	if r.slots == nil {
		r.slots = make([]edge, 32)
	}
	words = words[:len(nodes)]
	for i := 0; i < len(nodes); {
		from, word := nodes[i], words[i]
		e := r.probe(from, word)
		to := e.to - 1
		if to < 0 {
			if to = row.MaxCodes + int32(r.entries); miss != nil {
				to = miss(i)
			}
			*e = edge{word, from, to + 1}
			if r.entries++; 3*r.entries > len(r.slots) {
				r.grow()
			}
		}
		for ; i < len(nodes) && words[i] == word && nodes[i] == from; i++ {
			nodes[i] = to
		}
	}
}

// probe returns the slot that holds an edge, or the free one where it belongs.
func (r *Recent) probe(from int32, word int64) *edge {
	const goldenRatio = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(uint64(word)^r.seed, goldenRatio+uint64(from)*0x100000002)
	for at := uint((high ^ low) * goldenRatio >> 40); ; at++ {
		if e := &r.slots[at&uint(len(r.slots)-1)]; e.word == word && e.from == from || e.to == 0 {
			return e
		}
	}
}

func (r *Recent) grow() {
	old := r.slots
	r.slots = make([]edge, 2*len(old))
	for _, e := range old {
		if e.to != 0 {
			*r.probe(e.from, e.word) = e
		}
	}
}
