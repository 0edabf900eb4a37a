package core

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/columnar"
	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

// maxRowsRecordBytes is where a record of rows is closed.
const maxRowsRecordBytes = 32 << 10

// openTables recovers each table from its checkpoint and the changes after it, then reads its file.
func (c *Core) openTables() error {
	for _, def := range c.env.Catalog.Tables {
		s := findSource(c.sources, def.Name)
		if err := c.recoverTable(s, def); err != nil {
			return err
		}
		if c.watchful() || s.counts.rows == 0 {
			if err := c.loadFile(s); err != nil {
				s.problem = err.Error()
				c.log.Error("a table keeps its old rows, as its file cannot be loaded", "table", def.Name, "cause", err)
			}
		}
		if err := s.table.CheckKeys(); err != nil {
			return fmt.Errorf("%w: delete all but one under the old definition, or give the table another name", err)
		}
	}
	return nil
}

func (c *Core) recoverTable(s *source, def *catalog.Table) error {
	r := c.newReader(s, s.current(), allColumns(def.Columns))
	r.lenient = true
	for _, span := range c.changesToRecover(s, c.restoreTable(s, def)) {
		err := r.read(nil, span[0], span[1], func(changes *row.Batch) error {
			c.recoverChanges(s, changes)
			s.changed = true
			return nil
		})
		if err != nil {
			return fmt.Errorf("recover table %s: %w", def.Name, err)
		}
	}
	return nil
}

// retractOldTable logs the deletion of every row of a table whose definition is about to change, and returns
// the table. Each definition's changes then cancel out by themselves, in whatever columns they are read later.
func (c *Core) retractOldTable(s *source) (*table.Table, error) {
	if s == nil || !s.isTable() {
		return nil, nil
	}
	if err := c.recoverTable(s, &catalog.Table{Relation: s.def.Relation}); err != nil {
		return nil, err
	}
	old := s.table
	s.table = nil
	for rows := range old.Rows(allColumns(s.def.Columns)) {
		c.recordRows(s, &row.Batch{Cols: rows.Cols, Weights: slices.Repeat([]int64{-1}, rows.Len())})
	}
	return old, nil
}

// carryOver logs an old table's rows under the new definition. A column that is new takes its default.
func (c *Core) carryOver(s *source, old *table.Table) {
	if old == nil {
		return
	}
	tables, before := c.env.Catalog.Tables, old.Definition().Columns
	def := tables[slices.IndexFunc(tables, func(t *catalog.Table) bool { return t.Name == s.def.Name })]
	for rows := range old.Rows(allColumns(before)) {
		carried := row.NewBatch(def.Columns)
		carried.Weights = rows.Weights
		for i, column := range def.Columns {
			if from := before.Index(column.Name); from >= 0 {
				columnar.Convert(&rows.Cols[from], &carried.Cols[i])
				continue
			}
			for range rows.Len() {
				carried.Cols[i].Append(def.Defaults[i])
			}
		}
		c.recordRows(s, carried)
	}
}

func (c *Core) loadFile(s *source) error {
	def := s.table.Definition()
	if def.File == nil {
		return nil
	}
	rows, err := tablefile.Read(def)
	if err == nil {
		c.changeTable(s, s.table.Replace(rows))
	}
	return err
}

// receiveTableRows replaces the rows with a message's keys. An empty message deletes the row that its topic names.
func (c *Core) receiveTableRows(s *source, m payload.Message) error {
	if len(m.Payload) == 0 {
		key, err := s.topicKey.read(s, m)
		if err == nil {
			c.changeTable(s, s.table.DeleteKey(key))
		}
		return err
	}
	rows, err := c.decodeWhole(s, m)
	if err != nil {
		return err
	}
	changes, err := s.table.Upsert(rows)
	if err != nil {
		return err
	}
	if err := c.checkRoom(s, changes); err != nil {
		return err
	}
	c.changeTable(s, changes)
	return nil
}

// checkRoom refuses changes that would take a table past memory.max_keys.
func (c *Core) checkRoom(s *source, changes *row.Batch) error {
	size := int64(s.table.Len())
	for _, weight := range changes.Weights {
		size += weight
	}
	if limit := int64(c.env.Config.Memory.MaxKeys); size > max(limit, int64(s.table.Len())) {
		return fmt.Errorf("the table has reached its limit of %d distinct keys (memory.max_keys)", limit)
	}
	return nil
}

// topicKey reads a table's primary key from a message's topic.
type topicKey struct {
	decoder *payload.Decoder
	decoded *row.Batch
	values  []row.Value
}

// someText stands in for an empty payload, which would give no row.
var someText = []byte("-")

func (k *topicKey) read(s *source, m payload.Message) ([]row.Value, error) {
	if k.decoder == nil {
		if err := k.prepare(s); err != nil {
			return nil, err
		}
	}
	k.decoded.Truncate(0)
	m.Payload = someText
	if _, err := k.decoder.Decode(m, k.decoded); err != nil {
		return nil, err
	}
	k.values = k.decoded.Row(0, k.values)
	return k.values, nil
}

func (k *topicKey) prepare(s *source) (err error) {
	spec, columns := payload.Spec{Format: "text", Timezone: s.def.Payload.Timezone}, row.Schema{}
	for _, column := range s.table.Definition().Key {
		from := s.def.Payload.Columns[column]
		if from.Source.Kind != payload.FromTopic {
			return fmt.Errorf("an empty message deletes a row only if the key comes from the topic, and %s does not", from.Name)
		}
		spec.Columns, columns = append(spec.Columns, from), append(columns, s.def.Columns[column])
	}
	k.decoded = row.NewBatch(columns)
	k.decoder, err = payload.NewDecoder(spec, allColumns(columns))
	return err
}

// changeTable logs changes and makes them. They are durable after the next commit, all or none.
func (c *Core) changeTable(s *source, changes *row.Batch) {
	if changes.Len() == 0 {
		return
	}
	c.flushArrivals() // Rows that came earlier meet the table as it was.
	c.recordRows(s, changes)
	s.arrivals.countDeletes(changes)
	s.table.Apply(changes)
	s.changed = true
	c.alertOnTableChange(s, changes)
	c.showRows(s, changes, c.now.Mono)
}

// recordRows appends typed rows to the log.
func (c *Core) recordRows(s *source, rows *row.Batch) {
	if s.isTable() {
		defer c.noteTableChange(s, c.store.Head())
	}
	stored := make([]byte, 0, 512) // Most records are one message's row.
	for i := range rows.Len() {
		if stored = table.AppendRow(stored, rows, i); len(stored) >= maxRowsRecordBytes || i == rows.Len()-1 {
			c.store.Append(deltastore.Record{Kind: deltastore.KindRows, Source: s.current().id, Arrival: c.now.Wall, Payload: stored})
			s.counts.bytes += int64(len(stored))
			stored = stored[:0]
		}
	}
	s.counts.rows += int64(rows.Len())
	c.commitSoon()
}

// saveTable writes frames: the version and the cut, batches of rows, and an empty one.
func (c *Core) saveTable(s *source, to io.Writer) error {
	rows := s.table.Rows(allColumns(s.def.Columns))
	s.changed = false
	frame := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(s.current().id)), c.store.Head())
	for b := range rows {
		if err := writeFrame(to, frame); err != nil {
			return err
		}
		frame = frame[:0]
		for i := range b.Len() {
			frame = table.AppendRow(frame, b, i)
		}
	}
	return errors.Join(writeFrame(to, frame), writeFrame(to, nil))
}

// restoreTable gives a source the table of its newest usable checkpoint, or an empty one, and returns its cut.
func (c *Core) restoreTable(s *source, def *catalog.Table) (cut uint64) {
	for _, checkpoint := range c.store.Checkpoints() {
		if part, found := checkpoint.Part(s.key); found && s.table == nil {
			s.table, cut = c.readTable(bufio.NewReader(part), s.current().id, def)
		}
		checkpoint.Close()
	}
	if s.table == nil {
		s.table = table.New(def)
	}
	return cut
}

func (c *Core) readTable(from *bufio.Reader, version uint32, def *catalog.Table) (*table.Table, uint64) {
	frame, err := readFrame(from)
	header := row.Reader{Rest: frame}
	savedVersion, cut := header.Uvarint(), header.Uvarint()
	if err != nil || savedVersion != uint64(version) || cut > c.store.Head() {
		return nil, 0
	}
	t, rows, all := table.New(def), row.NewBatch(def.Columns), allColumns(def.Columns)
	for len(frame) > 0 {
		rows.Truncate(0)
		if frame, err = readFrame(from); err != nil || table.ReadRows(frame, all, rows) != nil {
			return nil, 0
		}
		t.Apply(rows)
	}
	return t, cut
}
