package ranked

import (
	"encoding/binary"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/keys"
)

// The first byte of a value's order key.
const (
	nullFirst = iota
	notNull
	nullLast
)

// Parts says where, in a row's key, its partition's key ends and where its order key does.
type Parts struct{ Partition, Order int32 }

// ItemBytes is the size of an Item[Parts].
const ItemBytes = 32 + headBytes

// Codec turns rows into keys that sort by partition, then by order, then by the stored columns:
//
//	partition | order | number, if Numbered | stored columns
type Codec struct {
	// Numbered breaks ties by the order of encoding instead. Such keys cannot be restored.
	Numbered bool

	partition []int
	order     []plan.SortKey
	stored    []int
	schema    row.Schema
	count     uint64
	cols      []row.Vector
	key       []byte
	encoded   []encodedKey
	values    []row.Value
	restored  *row.Batch
}

// NewCodec stores the columns marked in stored, which must include those of partition and order.
func NewCodec(input row.Schema, stored []bool, partition []int, order []plan.SortKey) *Codec {
	c := &Codec{partition: partition, order: order, restored: row.NewBatch(input)}
	for column, is := range stored {
		if is {
			c.stored, c.schema = append(c.stored, column), append(c.schema, input[column])
		}
	}
	return c
}

// Encode returns the key of row i.
func (c *Codec) Encode(b *row.Batch, i int) (key string, parts Parts) {
	c.key = c.key[:0]
	parts = c.appendKey(b, i)
	return string(c.key), parts
}

// EncodeAll visits the key of each row. Several keys share one allocation, so shared says that one to be kept must be cloned.
func (c *Codec) EncodeAll(b *row.Batch, visit func(i int, key string, parts Parts, shared bool)) {
	const bytesMax = 8 << 10
	for first := 0; first < b.Len(); first += len(c.encoded) {
		c.key, c.encoded = c.key[:0], c.encoded[:0]
		for i := first; i < b.Len() && len(c.key) < bytesMax; i++ {
			start := len(c.key)
			parts := c.appendKey(b, i)
			c.encoded = append(c.encoded, encodedKey{start, len(c.key), parts})
		}
		all := string(c.key)
		for i, e := range c.encoded {
			visit(first+i, all[e.start:e.end], e.parts, len(c.encoded) > 1)
		}
	}
}

type encodedKey struct {
	start, end int
	parts      Parts
}

func (c *Codec) appendKey(b *row.Batch, i int) (parts Parts) {
	start := len(c.key)
	for _, column := range c.partition {
		c.key = keys.Append(c.key, b.Cols[column:column+1], i)
	}
	parts.Partition = int32(len(c.key) - start)
	for _, by := range c.order {
		c.key = AppendOrder(c.key, b.Cols[by.Column].Value(i), by)
	}
	parts.Order = int32(len(c.key) - start)
	if c.Numbered {
		c.key, c.count = binary.BigEndian.AppendUint64(c.key, c.count), c.count+1
	}
	c.cols = c.cols[:0]
	for _, column := range c.stored {
		c.cols = append(c.cols, b.Cols[column])
	}
	c.key = keys.AppendSpelled(c.key, c.cols, i)
	return parts
}

// Stored returns the part of a key that holds the columns, which is all that needs saving.
func (c *Codec) Stored(key string, parts Parts) string {
	if c.Numbered {
		return key[parts.Order+8:]
	}
	return key[parts.Order:]
}

// Decode puts each stored column of a key in its place in to.
func (c *Codec) Decode(key string, parts Parts, to []row.Value) {
	c.values, _ = keys.DecodeSpelled(c.values, c.Stored(key, parts), c.schema)
	for i, column := range c.stored {
		to[column] = c.values[i]
	}
}

// Restore rebuilds a key from what Stored gave.
func (c *Codec) Restore(stored string) (key string, parts Parts, ok bool) {
	if c.values, ok = keys.DecodeSpelled(c.values, stored, c.schema); !ok {
		return "", parts, false
	}
	c.restored.Truncate(0)
	for i, column := range c.stored {
		c.restored.Cols[column].Append(c.values[i])
	}
	key, parts = c.Encode(c.restored, 0)
	return key, parts, true
}

// AppendOrder appends a value's order key.
func AppendOrder(to []byte, v row.Value, by plan.SortKey) []byte {
	switch {
	case v.IsNull() && by.NullsFirst:
		return append(to, nullFirst)
	case v.IsNull():
		return append(to, nullLast)
	}
	start := len(to)
	to = row.AppendKey(to, v)
	to[start] = notNull
	for i := start + 1; by.Descending && i < len(to); i++ {
		to[i] = ^to[i]
	}
	return to
}

// OrderValue reads the number or time at the start of an order key.
func OrderValue(key string, t row.Type, by plan.SortKey) row.Value {
	if key[0] != notNull {
		return row.Value{}
	}
	var word [9]byte
	copy(word[:], key)
	for i := 1; by.Descending && i < len(word); i++ {
		word[i] = ^word[i]
	}
	v, _, _ := keys.DecodeValue(string(word[:]), t)
	return v
}
