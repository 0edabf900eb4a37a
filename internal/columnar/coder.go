package columnar

import "github.com/crocoedge/crocoedge/internal/row"

// maxCodedBytes is how much text a Coder keeps.
const maxCodedBytes = 256 << 10

// Coder merges the dictionaries of one TEXT column's chunks, so that a text has one code
// and one copy throughout a scan. When it is full it starts a new row.Dictionary. The zero Coder is ready.
type Coder struct {
	dictionary row.Dictionary
	codes      map[string]int32
	// texts is indexed by code. Code 0 is NULL.
	texts []string
	bytes int
	// varied means that it has been full, and so that a chunk without a dictionary is not worth coding.
	varied bool
}

// admits reports whether it should code a page of n texts, and if so makes room for them.
func (c *Coder) admits(n int, distinct bool) bool {
	if c == nil || n >= row.MaxCodes {
		return false
	}
	if len(c.texts)+n > row.MaxCodes || c.bytes > maxCodedBytes {
		*c = Coder{varied: true}
	}
	if c.varied && !distinct {
		return false
	}
	if c.codes == nil {
		c.dictionary, c.codes, c.texts = row.NewDictionary(), map[string]int32{}, []string{""}
	}
	return true
}

// code fills codes from a plain page.
func (c *Coder) code(codes []int32, page []byte) error {
	var last int32
	for i := range codes {
		text, rest, ok := cutCounted(page)
		if !ok {
			return errShort
		}
		// Devices take turns, so a text often follows the one that it followed before.
		if last++; int(last) >= len(c.texts) || c.texts[last] != string(text) {
			if last = c.codes[string(text)]; last == 0 {
				last, c.texts, c.bytes = int32(len(c.texts)), append(c.texts, string(text)), c.bytes+len(text)
				c.codes[c.texts[last]] = last
			}
		}
		codes[i], page = last, rest
	}
	return nil
}
