// Package backfill stores files of old readings in a stream. Every file is checked to
// its end before any row is stored, and only one lot of rows is in memory at a time.
package backfill

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

const (
	// A lot is closed at this many values or bytes.
	lotValues = 64 << 10
	lotBytes  = 1 << 20
	// faultsShown is how many bad rows of a file are named.
	faultsShown = 20
)

// File is read three times, so it cannot be a pipe.
type File struct {
	Name string
	Data io.ReaderAt
	Size int64
}

// Options are the flags of `crocoedge import`.
type Options struct {
	// Columns hold COLUMN=HEADER, and Values COLUMN=VALUE.
	Columns, Values []string
	// Reading holds options of a table's file, such as delimiter.
	Reading                         map[string]string
	SkipBad, Partial, Again, DryRun bool
	// Warn is told of bad rows and the like, and Progress how much of a file a stage has read.
	Warn     func(string)
	Progress func(stage, file string, share float64)
}

// Outcome accounts for a file's rows.
type Outcome struct {
	File string
	// Of the good Rows, Done are dealt with, Earlier of them by an import before this one.
	Rows, Done, Earlier int64
	// The rest of Done are Stored, Filtered by WHERE, Known to the stream, or Repeats under unique.
	Stored, Filtered, Known, Repeats int64
	Bad                              int64
	First, Last                      time.Time
}

// Importer serves one stream.
type Importer struct {
	Options
	mapping *mapping
	crowded bool
	send    func(context.Context, core.Backfill) (core.Backfilled, error)
}

// New checks the options. now is in microseconds since 1970.
func New(stream *catalog.Stream, o Options, now int64, send func(context.Context, core.Backfill) (core.Backfilled, error)) (*Importer, error) {
	reading := map[string]string{}
	if zone := stream.Payload.Timezone; zone != "" {
		reading["timezone"] = zone
	}
	for name, value := range o.Reading {
		if err := tablefile.CheckOption(name, value); err != nil {
			return nil, err
		}
	}
	maps.Copy(reading, o.Reading)
	o.Reading = reading
	m, err := newMapping(stream, &o, now)
	return &Importer{Options: o, mapping: m, send: send}, err
}

// checked is a file that has been read to its end.
type checked struct {
	Outcome
	history *tablefile.History
	digest  string
	stage   string
}

// Run returns outcomes once every file has passed, and from then on also with an error.
func (im *Importer) Run(ctx context.Context, files []File) ([]Outcome, error) {
	all := make([]checked, len(files))
	for i, file := range files {
		if err := im.check(ctx, file, &all[i]); err != nil {
			return nil, err
		}
	}
	var outcomes []Outcome
	var err error
	for i := range all {
		if err == nil {
			err = im.store(ctx, &all[i])
		}
		outcomes = append(outcomes, all[i].Outcome)
	}
	return outcomes, err
}

// watched reports progress, and stops reading when its context ends.
type watched struct {
	*io.SectionReader
	ctx    context.Context
	read   int64
	report func(share float64)
}

func (w *watched) Read(into []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, w.ctx.Err()
	}
	n, err := w.SectionReader.Read(into)
	w.read += int64(n)
	w.report(float64(w.read) / float64(max(w.Size(), 1)))
	return n, err
}

func (im *Importer) check(ctx context.Context, file File, c *checked) error {
	c.File, c.stage = file.Name, "reading"
	c.history = &tablefile.History{Name: file.Name, Columns: im.mapping.wanted, Options: im.Reading, Open: func() io.Reader {
		return &watched{SectionReader: io.NewSectionReader(file.Data, 0, file.Size), ctx: ctx, report: func(share float64) { im.Progress(c.stage, file.Name, share) }}
	}}
	c.history.PreferComma = im.mapping.stream.Payload.DecimalComma
	if err := c.history.Survey(); err != nil {
		return err
	}
	missing, err := im.mapping.missing(c.history, im.Partial)
	if err != nil {
		return err
	}
	im.warnOfColumns(c, missing)
	c.stage = "checking"
	digest, first, last := sha256.New(), int64(0), int64(0)
	var encoded []byte
	err = c.history.Each(func(values []row.Value) (err error) {
		if values, err = im.mapping.complete(values); err != nil {
			return err
		}
		at := values[im.mapping.stream.TimeColumn].I
		if c.Rows++; c.Rows == 1 {
			first = at
		}
		first, last, encoded = min(first, at), max(last, at), row.AppendValues(encoded[:0], values)
		_, err = digest.Write(encoded)
		return err
	}, func(fault error) error {
		if c.Bad++; c.Bad <= faultsShown {
			im.Warn(fault.Error())
		}
		if c.Bad > faultsShown && !im.SkipBad {
			return fmt.Errorf("%s has more than %d bad rows; mend them, or leave them out with --skip-bad", file.Name, faultsShown)
		}
		return nil
	})
	c.digest, c.First, c.Last = hex.EncodeToString(digest.Sum(nil)[:12]), time.UnixMicro(first).UTC(), time.UnixMicro(last).UTC()
	switch {
	case err != nil:
		return err
	case c.Bad > 0 && !im.SkipBad:
		return fmt.Errorf("%s has bad rows (%d of %d); mend them, or leave them out with --skip-bad", file.Name, c.Bad, c.Bad+c.Rows)
	case c.Rows == 0:
		return fmt.Errorf("%s has no good row", file.Name)
	}
	return nil
}

func (im *Importer) warnOfColumns(c *checked, missing []string) {
	if len(missing) > 0 {
		im.Warn(fmt.Sprintf("%s: not in the file, and so NULL: %s", c.File, strings.Join(missing, ", ")))
	}
	if unused := c.history.Unused; len(unused) > 0 {
		im.Warn(fmt.Sprintf("%s: not in the stream, and so left out: %s", c.File, strings.Join(unused[:min(len(unused), 12)], ", ")))
	}
}

func (im *Importer) store(ctx context.Context, c *checked) error {
	stream := im.mapping.stream
	lot := core.Backfill{Stream: stream.Name, SQL: stream.SQL, File: c.digest, Restart: im.Again && !im.DryRun}
	start, err := im.send(ctx, lot)
	if err != nil {
		return err
	}
	if lot.Restart = false; !im.Again {
		lot.Before, lot.From, c.Earlier, c.Done = start.Head, start.Done, start.Done, start.Done
	}
	if im.DryRun || c.Done == c.Rows {
		return nil
	}
	c.stage = "storing"
	var seen int64
	flush := func() error {
		// A lot that is on its way is waited for, so that the outcome is exact.
		out, err := im.send(context.WithoutCancel(ctx), lot)
		if err != nil {
			return fmt.Errorf("%w; some of the next %d rows may be in", err, seen-lot.From)
		}
		if out.Crowded && !im.crowded {
			im.crowded = true
			im.Warn("the store has reached store.max_size: raise that, or the agent will make room as store.when_full says when it starts")
		}
		c.Stored, c.Filtered, c.Known, c.Repeats = c.Stored+out.Stored, c.Filtered+out.Filtered, c.Known+out.Known, c.Repeats+out.Repeats
		c.Done, c.Earlier = seen, seen-c.Stored-c.Filtered-c.Known-c.Repeats
		lot.From, lot.Rows = seen, lot.Rows[:0]
		return nil
	}
	err = c.history.Each(func(values []row.Value) (err error) {
		if values, err = im.mapping.complete(values); err != nil {
			return err
		}
		if seen++; seen <= lot.From {
			return nil
		}
		im.mapping.arrive(values)
		lot.Rows = binary.AppendVarint(lot.Rows, 1)
		for _, v := range values {
			lot.Rows = row.AppendValue(lot.Rows, v)
		}
		if (seen-lot.From)*int64(len(values)) >= lotValues || len(lot.Rows) >= lotBytes {
			return errors.Join(flush(), ctx.Err())
		}
		return nil
	}, func(error) error { return nil })
	if err == nil && seen != c.Rows {
		err = fmt.Errorf("%s was changed during the import", c.File)
	}
	if err == nil && len(lot.Rows) > 0 {
		err = flush()
	}
	return err
}
