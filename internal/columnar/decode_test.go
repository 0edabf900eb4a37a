package columnar

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/crocoedge/crocoedge/internal/columnar/sample"
	"github.com/crocoedge/crocoedge/internal/row"
)

func writeAndOpen(t *testing.T, schema row.Schema, groups ...*row.Batch) (*Reader, []byte) {
	var file bytes.Buffer
	var err error
	w := NewWriter(&file, schema, Options{Local: true, Metadata: map[string]string{"key": "value"}})
	for _, b := range groups {
		err = errors.Join(err, w.WriteGroup(b, nil))
	}
	err = errors.Join(err, w.Close())
	r, openErr := NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	return r, file.Bytes()
}

func TestACodeMeansOneText(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(4, 0)), row.Schema{{Name: "t", Type: row.Text}}
	var groups []*row.Batch
	for range 30 {
		groups = append(groups, sample.Batch(rng, schema, 1+rng.IntN(300)))
	}
	for first := 0; first <= row.MaxCodes; first += 6000 { // texts that never repeat fill the coder
		b := row.NewBatch(schema)
		for i := range 6000 {
			b.AppendRow([]row.Value{row.TextValue(strconv.Itoa(first + i))}, 1)
		}
		groups = append(groups, b)
	}
	var coder Coder
	var v row.Vector
	meanings, uncoded := map[row.Dictionary]map[int32]row.Value{}, 0
	for i, b := range append(groups, groups[:30]...) {
		r, _ := writeAndOpen(t, schema, b) // In a file of its own, each finds its best encoding.
		want := &b.Cols[0]
		if err := r.ReadCoded(0, 0, &v, &coder); err != nil || v.Len() != want.Len() {
			t.Fatalf("%d values of %d: %v", v.Len(), want.Len(), err)
		}
		if !v.Coded() {
			uncoded++
		} else if meanings[v.Dictionary] == nil {
			meanings[v.Dictionary] = map[int32]row.Value{}
		}
		for k := range v.Len() {
			if v.Value(k) != want.Value(k) {
				t.Fatalf("row group %d has %v for %v", i, v.Value(k), want.Value(k))
			}
			if v.Coded() {
				if meant, known := meanings[v.Dictionary][v.Codes[k]]; known && meant != v.Value(k) || v.Codes[k] >= row.MaxCodes {
					t.Fatalf("code %d means %v and %v", v.Codes[k], meant, v.Value(k))
				}
				meanings[v.Dictionary][v.Codes[k]] = v.Value(k)
			}
		}
	}
	if len(meanings) != 2 || uncoded == 0 || uncoded > len(groups) {
		t.Errorf("%d dictionaries, and %d row groups without codes", len(meanings), uncoded)
	}
}

// Checksums stop damage before it is parsed, but a file may have been written wrongly.
func TestMalformedPartsCauseNoPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	r, data := writeAndOpen(t, sample.EveryType, sample.Batch(rng, sample.EveryType, 40))
	if r.Metadata("key") != "value" {
		t.Errorf("the metadata is %v", r.footer.metadata)
	}
	var end int64
	refused := 0
	for c, chunk := range r.footer.groups[0].chunks {
		start := max(end+sealBytes, int64(len(magic)))
		end = start + chunk.bytes
		for at := range min(chunk.bytes, 40) {
			bad, to := slices.Clone(data[start:end]), row.Vector{Type: sample.EveryType[c].Type}
			bad[at] ^= 1 << rng.IntN(8)
			if err := r.ws.decodeChunk(bad, chunk.codec, 40, &to, new(Coder)); err != nil {
				refused++
			} else if to.Len() != 40 {
				t.Errorf("column %d has %d values", c, to.Len())
			}
		}
	}
	good := data[end+2*sealBytes : len(data)-4-len(magic)]
	for at := range good {
		bad := slices.Clone(good)
		bad[at] = byte(rng.Uint32())
		(&thriftReader{row.Reader{Rest: bad}}).footer()
		short := thriftReader{row.Reader{Rest: good[:at]}}
		if short.footer(); short.Err == nil {
			t.Fatalf("%d of a footer's %d bytes pass for one", at, len(good))
		}
	}
	deep := thriftReader{row.Reader{Rest: append(bytes.Repeat([]byte{1<<4 | kindStruct}, 100), make([]byte, 101)...)}}
	if deep.footer(); deep.Err == nil || refused == 0 {
		t.Errorf("endless nesting gave %v, and %d chunks were refused", deep.Err, refused)
	}
}
