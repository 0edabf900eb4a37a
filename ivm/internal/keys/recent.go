package keys

import (
	"math"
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
	// byCode takes the trie's place if the key is one coded column.
	byCode row.CodeIndex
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
	if len(r.slots) > keptSlots {
		r.slots = nil
	}
	r.startAgain()
}

func (r *Recent) startAgain() {
	if r.rows == 0 {
		return
	}
	if 2*r.misses > r.rows {
		r.rest = restBatches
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
		r.byCode.Find(ids, first.Codes, miss)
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
		r.startAgain()
	}
	if r.rest > 0 {
		r.rest--
		return false
	}
	r.rows += rows
	return true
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
	for i := 0; ; i++ {
		known, free := follow(r.slots, r.seed, nodes[i:], words[i:])
		if i += known; i == len(nodes) {
			return
		}
		to := row.MaxCodes + int32(r.entries)
		if miss != nil {
			to = miss(i)
		}
		*free, nodes[i] = edge{words[i], nodes[i], to + 1}, to
		if r.entries++; 3*r.entries > len(r.slots) {
			r.grow()
		}
	}
}

// follow moves rows until one has no edge. It returns how many it moved, and the slot for that edge.
func follow(slots []edge, seed uint64, nodes []int32, words []int64) (known int, free *edge) {
	words = words[:len(nodes)]
	e := &slots[0]
	for i, from := range nodes {
		if word := words[i]; e.from != from || e.word != word || e.to == 0 {
			if e = probe(slots, seed, from, word); e.to == 0 {
				return i, e
			}
		}
		nodes[i] = e.to - 1
	}
	return len(nodes), nil
}

// probe returns the slot that holds an edge, or the free one where it belongs.
func probe(slots []edge, seed uint64, from int32, word int64) *edge {
	// Multiplying by an irrational fraction spreads neighbouring numbers evenly.
	const goldenRatio, rootOfTwo = 0x9E3779B97F4A7C15, 0x6A09E667F3BCC909
	for at := ((uint64(word^word>>32)^seed)*goldenRatio + uint64(from)*rootOfTwo) >> 32 * uint64(len(slots)) >> 32; ; at++ {
		if e := &slots[at&uint64(len(slots)-1)]; e.word == word && e.from == from || e.to == 0 {
			return e
		}
	}
}

func (r *Recent) grow() {
	old := r.slots
	r.slots = make([]edge, 2*len(old))
	for _, e := range old {
		if e.to != 0 {
			*probe(r.slots, r.seed, e.from, e.word) = e
		}
	}
}
