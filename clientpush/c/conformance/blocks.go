//go:build integration

package conformance

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/clientpush/wire"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const noon = 1772366400 // 2026-03-01T12:00:00Z

func (d Driver) testVectors(t *testing.T) {
	page, s, seen := string(must(os.ReadFile("../../docs/blocks.md"))), d.Script(t), map[int]bool{}
	for _, m := range regexp.MustCompile("(?m)^\\| ([1-8]) \\| `(\\[.*\\])` \\| `([0-9a-f ]+)` \\|$").FindAllStringSubmatch(page, -1) {
		encoding, want := must(strconv.Atoi(m[1])), strings.ReplaceAll(m[3], " ", "")
		f := field{name: "v", kind: []int{0, intKind, timeKind, decimalKind, decimalKind, floatKind, doubleKind, boolKind, textKind}[encoding]}
		if seen[encoding] = true; d.Tiny && f.kind == doubleKind {
			continue
		}
		for _, digits := range regexp.MustCompile(`\.\d+`).FindAllString(m[2], -1) {
			if f.kind == decimalKind {
				f.scale = max(f.scale, len(digits)-1)
			}
		}
		var values []any
		must(0, json.Unmarshal([]byte(m[2]), &values))
		s.start(7, f)
		for _, v := range values {
			if x, ok := v.(float64); ok && f.kind <= decimalKind {
				v = int64(math.Round(x * math.Pow10(f.scale)))
			} else if ok && f.kind == floatKind {
				v = float32(x)
			}
			s.add(v)
		}
		s.block("B", func(block []byte) {
			var frame wire.Block
			must(0, frame.Parse(block))
			if c := frame.Columns[0]; int(c.Encoding) != encoding || !strings.HasSuffix(hex.EncodeToString(block), fmt.Sprintf("%x%s", 0x40+len(want)/2, want)) {
				t.Errorf("%s: got encoding %d, %x; want %d, %s", m[2], c.Encoding, block, encoding, want)
			}
		})
	}
	if s.Run(); len(seen) != 8 {
		t.Errorf("docs/blocks.md has vectors for the encodings %v only", seen)
	}
}

var fieldsOfEachKind = []field{
	{"ts", timeKind, 0}, {"n", intKind, 0}, {"env.temp", decimalKind, 2}, {"f", floatKind, 0},
	{"d", doubleKind, 0}, {"ok", boolKind, 0}, {"word", textKind, 0},
}

const streamOfEachKind = `CREATE STREAM s (ts TIMESTAMP, n BIGINT, temp DOUBLE FROM '$.env.temp', f DOUBLE, d DOUBLE,
	ok BOOLEAN, word TEXT) WITH (topic = 'a')`

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// source returns a maker of a field's values, which have one of several characters.
func source(r *rand.Rand, kind int) func() any {
	style, shift, walk := r.IntN(5), r.IntN(64), int64(r.IntN(100000))
	whole := func(least, greatest int64) int64 {
		walk += 60 + r.Int64N(3)
		return []int64{walk, -walk, int64(r.Uint64()) >> shift, 7, pick(r, least, greatest, 0, -1, greatest-1)}[style]
	}
	float := func(anyBits, huge, tiny float64) float64 {
		edge := pick(r, huge, -huge, tiny, -3*tiny, 0, math.Copysign(0, -1), math.NaN(), math.Inf(-1))
		return []float64{20 + r.Float64(), math.Ldexp(r.NormFloat64(), r.IntN(shift+1)), anyBits, tiny * float64(r.Int64()>>shift), edge}[style]
	}
	return []func() any{
		timeKind: func() any {
			walk += 60 + r.Int64N(int64(1+shift%3))
			return (noon - walk) * []int64{1, 1e3, 1e6}[style%3]
		},
		intKind:     func() any { return whole(math.MinInt64, math.MaxInt64) },
		decimalKind: func() any { return int64(int32(whole(math.MinInt32, math.MaxInt32))) },
		floatKind: func() any {
			return float32(float(float64(math.Float32frombits(r.Uint32())), math.MaxFloat32, math.SmallestNonzeroFloat32))
		},
		doubleKind: func() any {
			return float(math.Float64frombits(r.Uint64()), math.MaxFloat64, math.SmallestNonzeroFloat64)
		},
		boolKind: func() any { return r.IntN(4) < style },
		textKind: func() any {
			return []string{"", pick(r, "on", "off", "o", ""), pick(r, "é\"", "z", "\uffff", "🐊"), strconv.Itoa(r.IntN(17)), strconv.Itoa(r.IntN(1e6))}[style]
		},
	}[kind]
}

func (d Driver) testRandomReadings(t *testing.T) {
	r, s, encodings := rand.New(rand.NewPCG(4, 1)), d.Script(t), map[uint64]bool{}
	spec := must(sql.Load([]sql.Source{{Name: "test.sql", Text: streamOfEachKind}})).Streams[0]
	decoder := must(payload.NewDecoder(spec.Payload, nil))
	for range d.rounds(300) {
		fields, boot := slices.Clone(fieldsOfEachKind), r.Uint64()>>r.IntN(64)
		fields[2].scale = r.IntN(10)
		s.start(boot, fields...)
		for seq := range uint64(2) {
			count, hold := 1+r.IntN(pick(r, 3, 10, 40)), pick(r, 0, 90, math.MaxInt32)
			if !d.Tiny && r.IntN(50) == 0 {
				count = 300
			}
			want := s.addRandom(r, fields, count)
			batch := row.NewBatch(spec.Columns)
			var whole []byte
			s.block("B", func(block []byte) {
				whole = block
				requireRows(t, block, boot, seq, want)
				if notes, err := decoder.Decode(message(block), batch); err != nil || notes != (payload.Notes{}) || batch.Len() != count {
					t.Fatalf("%x: %v %+v %s", block, err, notes, decoder.Problem())
				}
				requireTrueSummary(t, must(decoder.Summarize(message(block))), batch, block)
				var frame wire.Block
				must(0, frame.Parse(block))
				for _, c := range frame.Columns {
					encodings[c.Encoding] = true
				}
			})
			s.block(fmt.Sprintf("S %x", hold), func(block []byte) {
				held := must(decoder.Summarize(message(block)))
				if !held.Held || !payload.SameSummary(block, whole) || must(clientpush.Parse(block)).Hold != time.Duration(hold)*time.Second {
					t.Fatalf("%x is not the summary of %x, held for %d s", block, whole, hold)
				}
				requireTrueSummary(t, held, batch, block)
			})
			s.Want("N", "")
			s.Want("N", "") // An empty block takes no number.
		}
	}
	if s.Run(); len(encodings) != 9 {
		t.Errorf("only the encodings %v were used", encodings)
	}
}

// addRandom adds readings, and returns the columns that they must decode to.
func (s *Script) addRandom(r *rand.Rand, fields []field, count int) [][]any {
	want, readings := make([][]any, len(fields)), make([][]any, count)
	for i, f := range fields {
		next, nulls := source(r, f.kind), pick(r, 0, 0, 0, 0.1, 0.5, 0.9, 1)
		for j := range readings {
			v := next()
			if r.Float64() < nulls {
				v = nil
			}
			readings[j], want[i] = append(readings[j], v), append(want[i], s.driver.decoded(f, v))
		}
	}
	for _, values := range readings {
		s.add(values...)
	}
	return want
}

func message(block []byte) payload.Message {
	return payload.Message{Topic: "a", Payload: block, Arrival: noon * 1e6, ClockTrusted: true}
}

func requireRows(t *testing.T, block []byte, boot, seq uint64, want [][]any) {
	b, err := clientpush.Parse(block)
	if err != nil || b.Boot != boot || b.Seq != seq || len(b.Columns) != len(want) {
		t.Fatalf("%x: got %+v, %v; want boot %d, seq %d", block, b, err, boot, seq)
	}
	for i, c := range b.Columns {
		if got, err := c.Values(); err != nil || !slices.Equal(got, want[i]) {
			t.Fatalf("%s: got %v, %v\nwant %v", c.Name, got, err, want[i])
		}
	}
}

// requireTrueSummary holds what the gateway makes of a summary to the decoded rows, in exact arithmetic.
func requireTrueSummary(t *testing.T, b *payload.Block, batch *row.Batch, block []byte) {
	for i := range fieldsOfEachKind {
		s, v, sum := b.Summary.Cols[i], &batch.Cols[i], new(big.Float).SetPrec(2200)
		var present []row.Value
		for j := range v.Len() {
			if x := v.Value(j); !x.IsNull() {
				present = append(present, x)
				switch x.Type {
				case row.Float:
					sum.Add(sum, big.NewFloat(x.Float()))
				case row.Int:
					sum.Add(sum, new(big.Float).SetInt64(x.I))
				}
			}
		}
		good := s.Known && int(s.Nulls) == v.Len()-len(present)
		if good && len(present) > 0 {
			least, greatest := slices.MinFunc(present, row.Compare), slices.MaxFunc(present, row.Compare)
			below, above := row.Compare(s.Min, least), row.Compare(s.Max, greatest)
			good = below == 0 && above == 0 || b.Held && !s.Attained && below <= 0 && above >= 0
			if s.HasSum {
				good = good && sum.Abs(sum.Sub(sum, big.NewFloat(s.Sum))).Cmp(big.NewFloat(s.SumError)) <= 0
			} else if v.Type.Numeric() {
				good = good && max(-least.Float(), greatest.Float()) > 1e16 // Only overflow excuses a missing sum.
			}
		}
		if !good {
			t.Fatalf("%s: %+v does not describe %v\n%x", fieldsOfEachKind[i].name, s, present, block)
		}
	}
}

func (d Driver) testRefusals(t *testing.T) {
	s := d.Script(t)
	for _, fields := range [][]field{
		{}, {{"a", 0, 0}}, {{"a", intKind, 1}}, {{"a", decimalKind, 10}}, {{"\xff", intKind, 0}}, {{"a", intKind, 0}, {"a", boolKind, 0}},
	} {
		s.Want(startCommand(1, fields...), "!")
	}
	s.start(1, field{"n", intKind, 0}, field{"word", textKind, 0})
	s.Want("B", "!")
	s.Want("S 1", "!")
	longest := strings.Repeat("€", 85)
	s.add(int64(1), longest)
	for _, text := range []string{longest + "a", "\xff", "\x80", "a\xc3", "\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80"} {
		s.Want(s.reading("A", int64(2), text), "!")
	}
	s.Want(s.reading("A", "2", "a"), "!")
	s.Want(s.reading("A", int64(2), int64(2)), "!")
	s.add(int64(3), "\U0010ffff")
	s.block("B", func(block []byte) {
		requireRows(t, block, 1, 0, [][]any{{int64(1), int64(3)}, {longest, "\U0010ffff"}})
	})
	s.Run()
}
