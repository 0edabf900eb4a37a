package spool

import (
	"bytes"
	"context"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/sink"
)

// numbered is the schema of rows that can be told apart by n.
var numbered = row.Schema{{Name: "ts", Type: row.Timestamp}, {Name: "n", Type: row.Int}}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func open(t testing.TB, dir string) *Spool {
	s, err := Open(dir, "gw", "9f")
	check(t, err)
	return s
}

// rowsOn returns a numbered row for each of days, counting from first.
func rowsOn(first int64, days ...int64) *row.Batch {
	b := row.NewBatch(numbered)
	for i, day := range days {
		at := row.TimestampValue(day*row.Day + int64(i))
		if day == NullDay {
			at = row.Value{}
		}
		b.AppendRow([]row.Value{at, row.IntValue(first + int64(i))}, 1)
	}
	return b
}

func stream(batches ...*row.Batch) iter.Seq2[*row.Batch, error] {
	return func(yield func(*row.Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}
}

func view(b *row.Batch) iter.Seq[*row.Batch] {
	return func(yield func(*row.Batch) bool) { yield(b) }
}

type sinkFunc func(name string, body io.Reader) error

func (sinkFunc) WireBytes() int64 { return 0 }
func (sinkFunc) Hangup()          {}

func (f sinkFunc) Put(_ context.Context, name string, body io.ReadSeeker, _ int64) error {
	return f(name, body)
}

// bucket is an upstream in memory.
type bucket map[string][]byte

func (b bucket) put(name string, body io.Reader) (err error) {
	b[name], err = io.ReadAll(body)
	return err
}

func stageStream(s *Spool, name string, schema row.Schema, timeColumn int, from, to uint64, rows iter.Seq2[*row.Batch, error]) error {
	_, err := s.StageStream(name, schema, timeColumn, Piece{From: from, To: to}, rows)
	return err
}

func sendAll(ctx context.Context, s *Spool, to sink.Sink, sent func(bytes int64)) error {
	for _, f := range s.Queue() {
		size, err := s.Put(ctx, to, f.Name)
		if err != nil {
			return err
		}
		if sent != nil {
			sent(size)
		}
	}
	return nil
}

func drain(t testing.TB, s *Spool) bucket {
	b := bucket{}
	check(t, sendAll(t.Context(), s, sinkFunc(b.put), nil))
	return b
}

// numbers returns column n of each file, as parquet-go's own reader sees it.
func (b bucket) numbers(t *testing.T) map[string][]int64 {
	all := map[string][]int64{}
	for name, data := range b {
		rows, err := parquet.Read[struct {
			N int64 `parquet:"n,optional"`
		}](bytes.NewReader(data), int64(len(data)))
		check(t, err)
		all[name] = nil
		for _, r := range rows {
			all[name] = append(all[name], r.N)
		}
	}
	return all
}
