package sparkplug

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	formats "github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

// owner is a Store and a Listener that checks every translation it is given.
type owner struct {
	testing.TB
	*Host
	cells      map[string][]byte
	now        Time
	rows, lost int
}

func newOwner(t testing.TB) *owner {
	o := &owner{TB: t, cells: map[string][]byte{}}
	o.Host = Open(o, o, o.now)
	return o
}

func (o *owner) Get(key string) []byte             { return o.cells[key] }
func (o *owner) Set(key string, value []byte)      { o.cells[key] = slices.Clone(value) }
func (o *owner) Delete(key string)                 { delete(o.cells, key) }
func (o *owner) Interest(Node) Interest            { return Interest{Any: true, Whole: true} }
func (o *owner) Lost(_ string, rows int, _ string) { o.lost += rows }
func (o *owner) Missed(Node, int)                  {}
func (o *owner) Publish(string, []byte) bool       { return true }

func (o *owner) Each(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, key := range slices.Sorted(maps.Keys(o.cells)) {
			if strings.HasPrefix(key, prefix) && !yield(key, o.cells[key]) {
				return
			}
		}
	}
}

func (o *owner) Resolved(topic string, rows []byte) {
	var plain []any
	if err := cbor.Unmarshal(rows, &plain); err != nil {
		o.Fatalf("%x: %v", rows, err)
	}
	decoder, batch := valueDecoder(o)
	if _, err := decoder.Decode(formats.Message{Topic: topic, Payload: rows}, batch); err != nil || batch.Len() != len(plain)-1 {
		o.Fatalf("%x gives %d rows: %v", rows, batch.Len(), err)
	}
	o.rows += batch.Len()
}

func valueDecoder(t testing.TB) (*formats.Decoder, *row.Batch) {
	decoder, err := formats.NewDecoder(formats.Spec{Format: "sparkplug", Columns: []formats.Column{{Name: "value", Type: row.Float}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return decoder, row.NewBatch(row.Schema{{Name: "value", Type: row.Float}})
}

func (o *owner) send(topic string, data []byte) error {
	rows, err := o.Receive(Message{Topic: "spBv1.0/g/" + topic, Payload: data, Wanted: true}, o.now)
	if rows != nil {
		o.Resolved(topic, rows)
	}
	return err
}

// sample returns a birth or data of some integers.
func sample(metrics int, prefix string) (data []byte) {
	for i := range metrics {
		m := appendNumber(appendNumber(nil, metricAlias, uint64(i)), intValue, uint64(i*i))
		if prefix != "" {
			m = appendNumber(appendBytes(m, metricName, fmt.Append([]byte(prefix), i)), metricDatatype, uint64(typeInt32))
		}
		data = appendBytes(data, payloadMetrics, m)
	}
	return data
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		topic    string
		birth    []byte
		accepted int
		cause    string
	}{
		{"NBIRTH/n", sample(1, "m"), 1000, "more than 1000 Sparkplug nodes"},
		{"DBIRTH/n/d", sample(1, "m"), 1000, "more than 1000 devices"},
		{"DBIRTH/n/d", sample(5000, "m"), 4, "more than 20000 metrics"},
		{"NBIRTH/n", sample(2000, strings.Repeat("m", 500)), 7, "more than 16 MiB"},
	} {
		o := newOwner(t)
		for i := range c.accepted {
			if err := o.send(fmt.Sprint(c.topic, i), c.birth); err != nil {
				t.Fatal(err)
			}
		}
		if err := o.send(c.topic, c.birth); !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
		if err := o.send(c.topic+"0", c.birth); err != nil {
			t.Errorf("a rebirth at the limit: %v", err)
		}
	}
}

func TestUnbornAndStaleNodesMakeRoom(t *testing.T) {
	o := newOwner(t)
	for i := range maxNodes {
		_ = o.send(fmt.Sprint("NDATA/unborn", i), sample(1, ""))
	}
	for i := range maxNodes {
		_ = o.send(fmt.Sprint("NBIRTH/n", i), sample(1, "m"))
	}
	o.now.Mono += 24 * time.Hour
	err := o.send("NBIRTH/late", sample(1, "m"))
	if o.Save(); err != nil || o.lost != maxNodes || o.rows != maxNodes+1 || len(o.cells) != 2*maxNodes {
		t.Errorf("%v, %d lost, %d rows, %d keys", err, o.lost, o.rows, len(o.cells))
	}
}

func TestAnAliasGivenTwiceNamesNothing(t *testing.T) {
	o := newOwner(t)
	_ = o.send("NBIRTH/n", slices.Concat(sample(2, "a"), sample(1, "b")))
	o.Host = Open(o, o, o.now)
	if err := o.send("NDATA/n", sample(2, "")); err != nil || o.rows != 4 {
		t.Errorf("%v, %d rows", err, o.rows)
	}
}

func TestCompanions(t *testing.T) {
	for filter, want := range map[string]string{
		"#":                    "+/NBIRTH/+ +/NDEATH/+ +/DBIRTH/+/+ +/DDEATH/+/+ +/NDATA/+",
		"spBv1.0/g/DDATA/#":    "g/NBIRTH/+ g/NDEATH/+ g/DBIRTH/+/+ g/DDEATH/+/+ g/NDATA/+",
		"spBv1.0/g/+/n/d/#":    "g/NBIRTH/n g/NDEATH/n g/DBIRTH/n/d g/DDEATH/n/d",
		"spBv1.0/g/NDATA/n/#":  "g/NBIRTH/n g/NDEATH/n",
		"+/+/+/+":              "+/NBIRTH/+ +/NDEATH/+",
		"spBv1.0/g/NDATA/n/d":  "",
		"spBv1.0/g/NCMD/#":     "",
		"spBv1.0/g/DDATA":      "",
		"spbv1.0/g/DDATA/n/d":  "",
		"spBv1.0/g/+/n/d/more": "",
	} {
		if got := strings.ReplaceAll(strings.Join(Companions(filter), " "), "spBv1.0/", ""); got != want {
			t.Errorf("%s: got %q, want %q", filter, got, want)
		}
	}
}

func TestNewerRowsAreRefusedByName(t *testing.T) {
	decoder, batch := valueDecoder(t)
	if _, err := decoder.Decode(formats.Message{Payload: []byte("\x81\x02")}, batch); !strings.Contains(fmt.Sprint(err), "version 2") {
		t.Errorf("got %v", err)
	}
}

// FuzzReceive checks that every metric of an accepted message becomes a row or is counted as lost.
func FuzzReceive(f *testing.F) {
	named := func(t datatype, value []byte) []byte {
		return appendBytes(nil, payloadMetrics, append(appendNumber([]byte("\x0a\x01a\x10\x00"), metricDatatype, uint64(t)), value...))
	}
	f.Add(sample(3, "m"), sample(4, ""))
	f.Add(named(typeTemplate, appendBytes(nil, templateValue, sample(2, "m"))), sample(1, ""))
	f.Add(named(typeDataSet, appendBytes(nil, dataSetValue, []byte("\x12\x01c\x18\x01\x22\x04\x0a\x02\x08\x01"))), []byte("\x9f\x01\x85\x61a\x01\x02\xf6\xf4\xff"))
	for t := typeInt8Array; t <= typeDateTimeArray; t++ {
		f.Add(named(t, nil), named(typeUnknown, appendBytes(nil, bytesValue, []byte("\x08\x00\x00\x00abcd"))))
	}
	f.Fuzz(func(t *testing.T, birth, data []byte) {
		o, sent := newOwner(t), 0
		for i, topic := range []string{"NDATA/n", "NBIRTH/n", "NDATA/n"} {
			var p payload
			if message := [][]byte{data, birth}[i%2]; o.send(topic, message) == nil && p.parse(message) == nil {
				sent += countRows(p.metrics)
			}
			o.Save()
			o.Host = Open(o, o, o.now)
		}
		o.Tick(Time{Mono: 2 * time.Hour})
		if o.rows+o.lost != sent || o.keptBytes != 0 {
			t.Fatalf("%d rows and %d lost of %d; %d bytes kept", o.rows, o.lost, sent, o.keptBytes)
		}
		decoder, batch := valueDecoder(t)
		if _, err := decoder.Decode(formats.Message{Payload: data}, batch); err != nil && batch.Len() > 0 {
			t.Fatal("a rejected record left rows")
		}
	})
}

func BenchmarkTenAliasedMetrics(b *testing.B) {
	o := newOwner(b)
	_ = o.send("NBIRTH/n", sample(10, "line/motor/m"))
	m := Message{Topic: "spBv1.0/g/NDATA/n", Payload: sample(10, ""), Wanted: true}
	b.ReportAllocs()
	for b.Loop() {
		if rows, err := o.Receive(m, o.now); err != nil || rows == nil {
			b.Fatal(err)
		}
	}
}
