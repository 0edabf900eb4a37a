package clientpush

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/clientpush/wire"
)

func TestDocumentedEncodings(t *testing.T) {
	rows := regexp.MustCompile("(?m)^\\| (\\d) \\| `(\\[.*\\])` \\| `(.*)` \\|$").FindAllStringSubmatch(string(must(os.ReadFile("../docs/blocks.md"))), -1)
	seen := map[uint8]bool{}
	for _, m := range rows {
		encoding, want := m[1][0]-'0', unhex(m[3])
		var values []any
		must(0, json.Unmarshal([]byte(m[2]), &values))
		for i, v := range values {
			if f, ok := v.(float64); ok && encoding <= wire.IntegerDelta {
				values[i] = int64(f)
			}
		}
		for _, p := range packings(values) {
			if p.Encoding == encoding {
				if seen[encoding] = true; !bytes.Equal(p.bytes(), want) {
					t.Errorf("%s: got %x", m[0], p.bytes())
				}
			}
		}
		column := []any{"v", nil, nil, 0, nil, encoding, want}
		b := must(Parse(marshal(cbor.Tag{Number: selfDescribed, Content: []any{"cb", 1, 1, 1, len(values), []any{column}}})))
		if got := must(b.Columns[0].Values()); fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", values) {
			t.Errorf("%s: got %v", m[0], got)
		}
	}
	if len(seen) != wire.Dictionary {
		t.Errorf("only these encodings have vectors: %v", seen)
	}
}

func TestEveryEncodingIsLosslessAndTheSmallestIsSent(t *testing.T) {
	r, used := rand.New(rand.NewPCG(7, 8)), map[uint64]int{}
	for range 3000 {
		shift, walk, nullOdds := r.IntN(65), r.Int64N(1e6), 1+r.IntN(12)
		source := []func() any{
			func() any { return int64(r.Uint64() >> shift) },
			func() any { walk += r.Int64N(9); return walk },
			func() any { return float64(r.IntN(9999)-500) / math.Pow10(shift%24) },
			func() any { walk += r.Int64N(9); return float64(walk) / 100 },
			func() any { return float64(r.Float32()) },
			func() any { return []float64{r.NormFloat64(), math.Copysign(0, -1), 1e300, 5e-324}[r.IntN(1+shift%4)] },
			func() any { return r.IntN(1+shift) == 0 },
			func() any { return strings.Repeat("é", r.IntN(3)*shift) },
		}[r.IntN(8)]
		e, plain, values := must(NewEncoder(1, "v")), must(NewEncoder(1, "v")), make([]any, 1+r.IntN(70))
		plain.Plain = true
		for i := range values {
			if nullOdds > 6 || r.IntN(nullOdds) > 0 {
				values[i] = source()
			}
			must(0, e.Add(values[i]))
			must(0, plain.Add(values[i]))
		}
		e.MaxBytes = e.sizeWithReading()
		payload := e.Flush()
		b := must(Parse(payload))
		sent := &b.Columns[0].block.Columns[0]
		used[sent.Encoding]++
		size, plainSize := len(sent.Data)-sent.Start, len(marshal(values))
		if got := must(b.Columns[0].Values()); !bytes.Equal(marshal(got), marshal(values)) || size > plainSize || max(len(payload), len(plain.Flush())) > e.MaxBytes {
			t.Fatalf("encoding %d: %v came back as %v, in %d bytes against %d", sent.Encoding, values, got, size, plainSize)
		}
		for _, p := range packings(values) {
			got := make([]any, len(values))
			unpack(&wire.Column{Encoding: uint64(p.Encoding), Data: p.bytes()}, got)
			if !bytes.Equal(marshal(got), marshal(values)) || len(p.bytes()) < size {
				t.Fatalf("encoding %d: %v came back as %v, in %d bytes against %d", p.Encoding, values, got, len(p.bytes()), size)
			}
		}
	}
	if len(used) != wire.Dictionary+1 {
		t.Errorf("only these encodings were picked: %v", used)
	}
}

func TestTextThatWouldExpandTooFarIsSentPlain(t *testing.T) {
	e, long := must(NewEncoder(1, "a", "b")), strings.Repeat("x", 254)
	for range 33_000 {
		must(0, e.Add(long, long))
	}
	frame := must(Parse(e.Flush())).Columns[0].block
	if _, err := frame.Check(nil); err != nil || frame.Columns[0].Encoding != wire.Dictionary || frame.Columns[1].Encoding != wire.Plain {
		t.Errorf("got encodings %d and %d, and %v", frame.Columns[0].Encoding, frame.Columns[1].Encoding, err)
	}
}

func TestDocumentedCompactAndHeldBlocks(t *testing.T) {
	e := must(NewEncoder(7, "ts", "temp"))
	for i := range 8 {
		must(0, e.Add(time.Unix(1772366400+60*int64(i), 0), float64(215+i%3)/10))
	}
	whole := e.Flush()
	if held := must(SummaryOnly(whole, time.Hour)); !bytes.Equal(whole, documentedBlock(1)) || !bytes.Equal(held, documentedBlock(2)) {
		t.Errorf("got %x and %x", whole, held)
	}
}
