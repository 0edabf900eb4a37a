package core

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/agent/internal/table"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/ivm"
)

// source is a stream or a table, with every definition that it has had. The log holds
// a table's changes as it holds a stream's rows, so that a view reads both alike.
type source struct {
	def *catalog.Stream
	// table holds the current rows of a table that is in the schema.
	table *table.Table
	// problem says why a table's file could not be loaded.
	problem string
	// changed means that the table's last checkpoint is out of date.
	changed  bool
	history  history
	topicKey topicKey

	key string
	// filter is the topic filter, with the gateway's name filled in.
	filter string
	// versions are in log order; the last is def.
	versions []*version
	// counts include messages that wait for their commit, and committed does not.
	counts, committed sourceCounts

	alerts *alert.Stream
	views  []*view
	// families and loners part the views.
	families []*family
	loners   []*view
	// sharedReaders are those that no refresh is using, and common serves the eager baseline.
	sharedReaders []*sharedReader
	common        ivm.Common

	gate   gate
	held   heldBlocks
	recent recentRows

	constraints constraints
	arrivals    arrivals
}

// version is one definition of a source. A record is always decoded by the version that accepted it.
type version struct {
	id  uint32
	def *catalog.Stream
	// isTable means that def stands for a table, whose rows have weights.
	isTable bool
	// from and to are the log positions for which it was in force.
	from, to uint64
}

type sourceCounts struct {
	messages, rows, bytes, rejected, qos0, repeats, badValues, badTimes int64
	blocks, blocksDecoded, blocksMissed                                 int64
	// decodedThrough is a log position before which every block has been decoded.
	decodedThrough int64
	lastMessage    int64
	// exportedThrough is a log position before which every row is in an upstream
	// file; rows and bytes then stood at exportedRows and exportedBytes.
	exportedThrough, exportedRows, exportedBytes int64
	lostRows, falseSummaries                     int64
	// auditedThrough is a log position before which every bad value has been counted.
	auditedThrough int64
	// messagesMissed counts gaps in Sparkplug's seq.
	messagesMissed int64
}

func (n *sourceCounts) fields() []*int64 {
	return []*int64{
		&n.messages, &n.rows, &n.bytes, &n.rejected, &n.qos0, &n.repeats, &n.badValues, &n.badTimes,
		&n.blocks, &n.blocksDecoded, &n.blocksMissed, &n.decodedThrough, &n.lastMessage,
		&n.exportedThrough, &n.exportedRows, &n.exportedBytes, &n.lostRows, &n.falseSummaries, &n.auditedThrough,
		&n.messagesMissed,
	}
}

// openSources reads the definitions that the store knows, and adds a version for each that is new or changed.
func (c *Core) openSources() error {
	c.tables.TimeColumn = c.timeColumnAt
	for key, stored := range c.store.Each(versionPrefix) {
		r := row.Reader{Rest: stored}
		id, from, text := uint32(r.Uvarint()), r.Uvarint(), r.Text()
		old, err := sql.Load([]sql.Source{{Name: "stored " + key, Text: text}})
		if err != nil || len(old.Streams)+len(old.Tables) != 1 {
			c.passDefinition(key, stored)
			continue
		}
		v := versionsOf(old)[0]
		v.id, v.from, c.lastVersion = id, from, max(c.lastVersion, id)
		c.addVersion(v)
	}
	return c.declareSources()
}

func versionsOf(schema *catalog.Catalog) []*version {
	var versions []*version
	for _, def := range schema.Streams {
		versions = append(versions, &version{def: def})
	}
	for _, def := range schema.Tables {
		versions = append(versions, &version{def: &catalog.Stream{Relation: def.Relation, Topic: def.Topic, Payload: def.Payload}, isTable: true})
	}
	return versions
}

// declareSources puts in force each stream and table of the catalog that is not yet.
func (c *Core) declareSources() error {
	for _, v := range versionsOf(c.env.Catalog) {
		if findSource(c.sources, v.def.Name) != nil {
			continue
		}
		s := findSource(c.retired, v.def.Name)
		if s != nil && s.isTable() != v.isTable {
			return fmt.Errorf("the store in %s has a %s named %s: give the new one another name", c.env.Config.Data, s.kind(), s.def.Name)
		}
		if s == nil || s.def.SQL != v.def.SQL {
			carried, err := c.retractOldTable(s)
			if err != nil {
				return err
			}
			c.lastVersion++
			v.id, v.from = c.lastVersion, c.store.Head()
			s = c.addVersion(v)
			stored := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(v.id)), v.from)
			c.store.Set(fmt.Sprintf("%s%010d", versionPrefix, v.id), row.AppendString(stored, v.def.SQL))
			c.carryOver(s, carried)
		}
		s.def, s.current().def = v.def, v.def
		s.filter = strings.ReplaceAll(v.def.Topic, "{gateway}", alert.TopicLevel(c.env.Config.Gateway))
		c.sources = append(c.sources, s)
		c.retired = slices.DeleteFunc(c.retired, func(other *source) bool { return other == s })
	}
	return nil
}

// addVersion makes v the latest definition of its source, which counts as retired until the catalog claims it.
func (c *Core) addVersion(v *version) *source {
	s := findSource(c.retired, v.def.Name)
	if s == nil {
		s = &source{key: keyOf(streamPrefix, v.def.Name)}
		c.loadNumbers(s.key, s.counts.fields()...)
		s.committed = s.counts
		c.retired = append(c.retired, s)
	} else {
		s.current().to = v.from
	}
	v.to = math.MaxUint64
	s.def, s.versions = v.def, append(s.versions, v)
	return s
}

func (s *source) isTable() bool { return s.current().isTable }

func (s *source) kind() string {
	if s.isTable() {
		return "table"
	}
	return "stream"
}

func (s *source) current() *version { return s.versions[len(s.versions)-1] }

// eachSpan calls visit for each version in force between two positions, with its part of that range.
func (s *source) eachSpan(from, to uint64, visit func(v *version, from, to uint64) error) error {
	for _, v := range s.versions {
		if start, end := max(from, v.from), min(to, v.to); start < end {
			if err := visit(v, start, end); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeColumnAt names a stream's event time in the definition that was in force at a position.
func (c *Core) timeColumnAt(stream string, position uint64) string {
	if s := findSource(c.allSources(), stream); s != nil && !s.isTable() {
		if v := s.versionAt(position); v != nil {
			return v.def.Columns[v.def.TimeColumn].Name
		}
	}
	return ""
}

func (c *Core) allSources() []*source {
	if len(c.retired) == 0 {
		return c.sources
	}
	return slices.Concat(c.sources, c.retired)
}

func findSource(sources []*source, name string) *source {
	for _, s := range sources {
		if strings.EqualFold(s.def.Name, name) {
			return s
		}
	}
	return nil
}
