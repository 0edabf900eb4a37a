package bind

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
	"github.com/crocoedge/crocoedge/internal/tablefile"
)

var (
	syncOptions  = []string{"sync", "sync_interval"}
	fileOptions  = append([]string{"file"}, tablefile.Options...)
	tableOptions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(topicOptions, fileOptions, syncOptions))))
)

func (b *binder) table(e *syntax.CreateTable) *catalog.Table {
	if e.Query != nil {
		b.failHint(e, "write CREATE MATERIALIZED VIEW, or use crocoedge query --scratch", "CREATE TABLE AS does not belong in an --sql file")
	}
	if len(e.Columns) == 0 {
		b.fail(e.Name, "the table %q has no columns", e.Name.Text)
	}
	set := b.options(e.Options, tableOptions)
	b.checkTableOptions(e.Options, set)
	t := &catalog.Table{Relation: b.relation(e.Name, set), File: b.tableFile(e.Options, set)}
	t.TimeColumn = -1
	topic := b.text(set, "topic")
	for i, def := range e.Columns {
		b.limitCount(def.Name, i+1, "columns")
		b.tableColumn(t, def, topic != nil)
	}
	b.primaryKey(t, e)
	if topic != nil {
		t.Topic = b.topicFilter(topic)
		b.tablePayload(t, e, set)
	}
	return t
}

// checkTableOptions refuses the options that belong to a source which the table does not have.
func (b *binder) checkTableOptions(list []syntax.Option, set options) {
	topic, file := set["topic"].Value != nil, set["file"].Value != nil
	if topic && file {
		b.fail(set["file"].Name, "a table takes its rows from a topic or from a file, not from both")
	}
	for _, option := range list {
		name := fold(option.Name.Text)
		ofTopic, ofFile := slices.Contains(topicOptions, name), slices.Contains(fileOptions, name)
		switch {
		case ofTopic && topic, ofFile && file:
		case ofTopic && ofFile:
			b.fail(option.Name, "the option %s needs a topic or a file", name)
		case ofTopic:
			b.fail(option.Name, "the option %s needs a topic", name)
		case ofFile:
			b.fail(option.Name, "the option %s needs a file", name)
		}
	}
}

func (b *binder) tableFile(list []syntax.Option, set options) *catalog.File {
	path := b.text(set, "file")
	if path == nil {
		return nil
	}
	if path.Text == "" {
		b.fail(path, "the file's name is empty")
	}
	file := &catalog.File{Path: path.Text, Options: map[string]string{}}
	if !b.own.scratch && !filepath.IsAbs(file.Path) {
		file.Path = filepath.Join(filepath.Dir(b.source.File), file.Path)
	}
	for _, option := range list {
		if name := fold(option.Name.Text); slices.Contains(tablefile.Options, name) {
			b.check(option.Value, tablefile.CheckOption(name, option.Value.Text))
			file.Options[name] = option.Value.Text
		}
	}
	return file
}

func (b *binder) tableColumn(t *catalog.Table, def syntax.ColumnDef, hasTopic bool) {
	c := row.Column{Name: def.Name.Text, Type: b.columnType(def.Type)}
	b.checkReserved(def.Name, c.Name, "choose another name")
	switch {
	case t.Columns.Index(c.Name) >= 0:
		b.fail(def.Name, "the column %q is declared twice", c.Name)
	case def.EventTime:
		b.failHint(def.Name, "readings belong in a CREATE STREAM", "a table has no EVENT TIME")
	case def.From != nil && !hasTopic:
		b.failHint(def.From, "a file's columns are found by name", "FROM reads a message, and the table has no topic")
	}
	var initial row.Value
	if def.Default != nil {
		if !isPlain(def.Default, false) {
			b.fail(def.Default, "a DEFAULT must be a constant")
		}
		initial = b.cellValue(def.Default, c)
	}
	t.Columns, t.NotNull, t.Defaults = append(t.Columns, c), append(t.NotNull, def.NotNull), append(t.Defaults, initial)
}

func (b *binder) primaryKey(t *catalog.Table, e *syntax.CreateTable) {
	t.Key = b.columnList(t.Name, t.Columns, e.PrimaryKey)
	for i, def := range e.Columns {
		if !def.PrimaryKey {
			continue
		}
		if t.Key != nil {
			b.failHint(def.Name, fmt.Sprintf("for a key of several columns, write PRIMARY KEY (%s, %s) after the last column",
				t.Columns[t.Key[0]].Name, def.Name.Text), "a table has only one primary key")
		}
		t.Key = []int{i}
	}
	for _, column := range t.Key {
		t.NotNull[column] = true
	}
}

// columnList resolves names of columns that can be written to, each of which may appear once.
func (b *binder) columnList(relation string, columns row.Schema, names []syntax.Name) []int {
	var list []int
	for _, name := range names {
		i := columns.Index(name.Text)
		switch {
		case i < 0:
			b.failHint(name, choices(name.Text, columns.Names()), "%s has no column %q", relation, name.Text)
		case columns[i].Hidden:
			b.fail(name, "the column %q cannot be set", name.Text)
		case slices.Contains(list, i):
			b.fail(name, "the column %q is named twice", name.Text)
		}
		list = append(list, i)
	}
	return list
}

func (b *binder) tablePayload(t *catalog.Table, e *syntax.CreateTable, set options) {
	if t.Key == nil {
		b.failHint(e.Name, "a message replaces the row with its key, as in: room TEXT FROM TOPIC(2) PRIMARY KEY",
			"the table %q has a topic, so it needs a primary key", t.Name)
	}
	t.Payload = b.payloadOptions(set)
	for i, c := range t.Columns {
		def := e.Columns[i]
		source := b.columnSource(t.Topic, t.Payload.Format, def, c.Type)
		t.Payload.Columns = append(t.Payload.Columns, payload.Column{Name: c.Name, Type: c.Type, Source: source})
	}
	b.validatePayload(e.Name, e.Columns, set, t.Payload)
}
