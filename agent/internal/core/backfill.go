package core

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/ivm"
)

const (
	importPrefix = "import/"
	// maxImports bounds the files that the store remembers.
	maxImports = 1000
)

// Backfill is some of a file's rows. Sending it twice stores them once.
type Backfill struct {
	// SQL is the definition of Stream that the rows were made for.
	Stream, SQL string
	// File is a digest of all the file's rows, and From counts those before Rows.
	File string
	From int64
	// Rows are encoded by table.AppendRow. With none, the request only asks how far the file is.
	Rows []byte
	// Before is the log position at which the import began. A row is left out if an equal one lies before it.
	Before uint64
	// Restart forgets how far the file is.
	Restart bool
}

// Backfilled says what became of the rows.
type Backfilled struct {
	// Done counts the file's rows that have been dealt with, now or earlier.
	Done int64
	Head uint64
	// Filtered rows fail the stream's WHERE, Known ones were there, and Repeats are dropped by unique.
	Stored, Filtered, Known, Repeats int64
	// Crowded means that the next agent will have to make room.
	Crowded bool
}

// Backfill adds rows to a stream as history: views take them, but alerts and constraints do not.
func (c *Core) Backfill(b Backfill, done func(Backfilled, error)) (cancel func(error)) {
	var out Backfilled
	return c.start(func(j *job) error { return c.backfill(j, b, &out) }, func(err error) { done(out, err) }).cancel
}

func (c *Core) backfill(j *job, b Backfill, out *Backfilled) error {
	s := findSource(c.sources, b.Stream)
	switch {
	case c.env.Role == Peek:
		return errOtherSchema
	case s == nil || s.isTable() || s.builtin() || s.def.SQL != b.SQL:
		return fmt.Errorf("the stream %s has changed during the import", b.Stream)
	}
	key := keyOf(importPrefix, b.Stream) + "/" + b.File
	if b.Restart {
		c.store.Delete(key)
	}
	c.loadNumbers(key, &out.Done)
	rows := row.NewBatch(s.def.Columns)
	if err := table.ReadRows(b.Rows, allColumns(s.def.Columns), rows); err != nil || rows.Len() == 0 {
		out.Head = c.store.Head()
		return err
	}
	c.forgetOldImport(key)
	keep, err := c.siftBackfill(j, s, rows, b.Before)
	for end := b.From + int64(rows.Len()); err == nil && out.Done < end; j.pause() {
		err = c.withWatchedViews(j, s, func() error {
			if c.loadNumbers(key, &out.Done); out.Done < b.From {
				return errors.New("another import of the same rows has begun again")
			}
			through := end
			if c.watchful() {
				through = min(end, out.Done+row.BatchRows)
			}
			c.storeBackfill(s, rows, keep, int(out.Done-b.From), int(through-b.From), out)
			out.Done = max(out.Done, through)
			c.saveNumbers(key, &out.Done, &c.now.Wall)
			return nil
		})
	}
	if err = errors.Join(err, c.commitStatement()); err == nil && !c.watchful() {
		c.compactOnVisit(j)
		out.Crowded = c.overBudget()
	}
	return err
}

// compactOnVisit keeps the log short while no agent does. It drops nothing, since the agent may have another budget.
func (c *Core) compactOnVisit(j *job) {
	if len(c.clock.provisional.spans) == 0 { // Parquet files are never corrected for a wrong clock.
		c.planCompaction()
		j.wait(func() bool { return !c.storage.writing || j.err() != nil })
	}
}

// verdict is what becomes of an imported row, short of unique.
type verdict uint8

const (
	toStore verdict = iota
	filteredOut
	alreadyHeld
)

func (c *Core) siftBackfill(j *job, s *source, rows *row.Batch, before uint64) ([]verdict, error) {
	verdicts, seed := make([]verdict, rows.Len()), maphash.MakeSeed()
	// The arrival is no part of a row, unless it is the only time.
	compared := max(len(s.def.Columns)-1, s.def.TimeColumn+1)
	var key []byte
	digest := func(b *row.Batch, i int) uint64 {
		key = key[:0]
		for column := range compared {
			key = row.AppendKey(key, b.Cols[column].Value(i))
		}
		return maphash.Bytes(seed, key)
	}
	held := make(map[uint64]bool, rows.Len())
	for i := range rows.Len() {
		held[digest(rows, i)] = false
	}
	times := rows.Cols[s.def.TimeColumn].Ints
	first, last := slices.Min(times), slices.Max(times)
	err := c.readBetween(j, s, first, last, before, func(b *row.Batch) error {
		for i, at := range b.Cols[s.def.TimeColumn].Ints {
			if at < first || at > last {
				continue
			}
			d := digest(b, i)
			if _, wanted := held[d]; wanted {
				held[d] = true
			}
		}
		return j.err()
	})
	var passes *row.Vector
	if s.def.Where != nil {
		passes, _ = expr.Compile(s.def.Where).Eval(rows) // As in a message, a fault does not pass.
	}
	for i := range verdicts {
		if passes != nil && !passes.True(i) {
			verdicts[i] = filteredOut
		} else if held[digest(rows, i)] {
			verdicts[i] = alreadyHeld
		}
	}
	return verdicts, err
}

// readBetween reads at least those rows before a log position whose event time is in a range.
func (c *Core) readBetween(j *job, s *source, first, last int64, before uint64, take func(*row.Batch) error) error {
	text := fmt.Sprintf("SELECT * FROM %s WHERE %s BETWEEN TIMESTAMP '%s' AND TIMESTAMP '%s'", syntax.QuoteName(s.def.Name),
		syntax.QuoteName(s.def.Columns[s.def.TimeColumn].Name), row.TimestampValue(first), row.TimestampValue(last))
	bound, err := sql.Bind(c.env.Catalog, sql.Statement{File: "import", Text: text, Line: 1, Column: 1}, c.now.Wall)
	if err != nil {
		return err
	}
	q, err := ivm.NewQuery(bound, 0)
	if err != nil {
		return err
	}
	r := c.newReader(s, s.current(), allColumns(s.def.Columns))
	r.filter = pruning(j, q, s.def.Name, c.now.Wall)
	return r.read(j, 0, min(before, c.store.Head()), take)
}

func (c *Core) storeBackfill(s *source, all *row.Batch, verdicts []verdict, from, to int, out *Backfilled) {
	var picks []int32
	for i := from; i < to; i++ {
		switch verdicts[i] {
		case toStore:
			picks = append(picks, int32(i))
		case filteredOut:
			out.Filtered++
		case alreadyHeld:
			out.Known++
		}
	}
	rows := row.NewBatch(s.def.Columns)
	rows.AppendPicked(all, picks)
	rows = c.dropRepeats(s, rows)
	out.Stored, out.Repeats = out.Stored+int64(rows.Len()), out.Repeats+int64(len(picks)-rows.Len())
	if rows.Len() > 0 {
		c.recordRows(s, rows)
		c.showRows(s, rows, c.now.Mono)
	}
}

// withWatchedViews has the alerts on a stream's views judge all that came before add, and excuse what add brings.
// Nothing pauses between add and the excuses, so that one commit has both.
func (c *Core) withWatchedViews(j *job, s *source, add func() error) error {
	if c.Full() {
		_ = c.Commit() // The last one tries again, and reports.
	}
	if j.wait(func() bool { return !c.outOfRoom() || c.blocked() || j.err() != nil }); c.blocked() {
		return errors.New("the store is full, and store.when_full is block")
	}
	watched := slices.DeleteFunc(slices.Clone(s.views), func(v *view) bool { return c.alerts.Relation(v.def.Name) == nil })
	defer lock(j, watched...)()
	// The second round takes what came during the first.
	for _, pausing := range []*job{j, nil} {
		c.flushArrivals()
		for _, v := range watched {
			if err := cmp.Or(j.err(), c.refresh(pausing, v)); err != nil {
				return err
			}
		}
	}
	err := j.err()
	if err == nil {
		err = add()
	}
	for _, v := range watched {
		err = errors.Join(err, c.refreshExcused(v))
	}
	return err
}

func (c *Core) refreshExcused(v *view) error {
	alerts := c.alerts.Relation(v.def.Name)
	if v.lookout == nil { // A visit judges nothing, but the next agent will.
		v.lookout = &lookout{alerts: alerts}
		defer func() { v.lookout = nil }()
		v.recount()
	} else {
		defer alerts.Judge(c.moment()) // History may still end what fires.
	}
	return alerts.Excuse(func() error { return c.refreshOnce(nil, v, c.targetOf(v)) })
}

// forgetOldImport makes room to remember a new file.
func (c *Core) forgetOldImport(key string) {
	if c.store.Get(key) != nil {
		return
	}
	count, oldest, oldestAt := 0, "", int64(0)
	for key := range c.store.Each(importPrefix) {
		var done, at int64
		if c.loadNumbers(key, &done, &at); count == 0 || at < oldestAt {
			oldest, oldestAt = key, at
		}
		count++
	}
	if count >= maxImports {
		c.store.Delete(oldest)
	}
}
