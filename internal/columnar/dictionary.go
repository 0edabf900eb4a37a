package columnar

import "math/bits"

// buildDictionary fills in the entries and indexes for the gathered values, and
// returns the number of entries. It returns 0 if over half the values differ.
func (ws *workspace) buildDictionary() int {
	clear(ws.entryTexts)
	ws.entryInts, ws.entryTexts = ws.entryInts[:0], ws.entryTexts[:0]
	ws.indexes = resize(ws.indexes, ws.present())
	if len(ws.texts) > 0 {
		return ws.indexTexts(len(ws.texts) / 2)
	}
	return ws.indexInts(len(ws.ints) / 2)
}

func (ws *workspace) indexTexts(limit int) int {
	seen := map[string]int32{}
	for i, s := range ws.texts {
		if i > 0 && s == ws.texts[i-1] {
			ws.indexes[i] = ws.indexes[i-1]
			continue
		}
		index, found := seen[s]
		if !found {
			if len(seen) == limit {
				return 0
			}
			index = int32(len(seen))
			seen[s] = index
			ws.entryTexts = append(ws.entryTexts, s)
		}
		ws.indexes[i] = index
	}
	return len(seen)
}

// indexInts probes an open table, since a map would cost more than all the rest of a chunk.
func (ws *workspace) indexInts(limit int) int {
	const goldenRatio = 0x9E3779B97F4A7C15
	width := bits.Len(uint(2 * limit))
	ws.slots = resize(ws.slots, 1<<width) // an entry's index plus one, or 0 if free
	clear(ws.slots)
	slots := ws.slots
	for i, v := range ws.ints {
		at := int(uint64(v^v>>32) * goldenRatio >> (64 - width))
		for slots[at] != 0 && ws.entryInts[slots[at]-1] != v {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			if len(ws.entryInts) == limit {
				return 0
			}
			ws.entryInts = append(ws.entryInts, v)
			slots[at] = int32(len(ws.entryInts))
		}
		ws.indexes[i] = slots[at] - 1
	}
	return len(ws.entryInts)
}
