package core

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// stream is a CREATE STREAM, with every definition that it has had.
type stream struct {
	def *catalog.Stream
	key string
	// filter is the topic filter, with the gateway's name filled in.
	filter string
	// versions are in log order; the last is def.
	versions []*version
	// counts include messages that wait for their commit, and committed does not.
	counts, committed streamCounts

	alerts []*alert.Alert
	views  []*view
	gate   gate
}

// version is one definition of a stream. A record is always decoded by the version that accepted it.
type version struct {
	id  uint32
	def *catalog.Stream
	// from and to are the log positions for which it was in force.
	from, to uint64
}

type streamCounts struct {
	messages, rows, bytes, rejected, qos0, repeats, badValues, badTimes int64
	blocks, blocksDecoded, blocksMissed                                 int64
	// decodedThrough is a log position before which every block has been decoded.
	decodedThrough int64
	lastMessage    int64
	// exportedThrough is a log position before which every row is in an upstream
	// file; rows and bytes then stood at exportedRows and exportedBytes.
	exportedThrough, exportedRows, exportedBytes int64
}

func (n *streamCounts) fields() []*int64 {
	return []*int64{
		&n.messages, &n.rows, &n.bytes, &n.rejected, &n.qos0, &n.repeats, &n.badValues, &n.badTimes,
		&n.blocks, &n.blocksDecoded, &n.blocksMissed, &n.decodedThrough, &n.lastMessage,
		&n.exportedThrough, &n.exportedRows, &n.exportedBytes,
	}
}

// openStreams reads the definitions that the store knows, and adds a version for each that is new or changed.
func (c *Core) openStreams() error {
	var lastID uint32
	for key, stored := range c.store.Each(versionPrefix) {
		r := row.Reader{Rest: stored}
		id, from, text := uint32(r.Uvarint()), r.Uvarint(), r.Text()
		old, err := sql.Load([]sql.Source{{Name: "stored " + key, Text: text}})
		if err != nil || len(old.Streams) != 1 {
			return fmt.Errorf("the store holds a stream that this release cannot read (%s): %w", key, err)
		}
		c.addVersion(&version{id: id, def: old.Streams[0], from: from})
		lastID = max(lastID, id)
	}
	for _, def := range c.env.Catalog.Streams {
		s := findStream(c.retired, def.Name)
		if s == nil || s.def.SQL != def.SQL {
			lastID++
			s = c.addVersion(&version{id: lastID, def: def, from: c.store.Head()})
			stored := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(lastID)), c.store.Head())
			c.store.Set(fmt.Sprintf("%s%010d", versionPrefix, lastID), row.AppendString(stored, def.SQL))
		}
		s.def, s.current().def = def, def
		s.filter = strings.ReplaceAll(def.Topic, "{gateway}", alert.TopicLevel(c.env.Config.Gateway))
		c.streams = append(c.streams, s)
		c.retired = slices.DeleteFunc(c.retired, func(other *stream) bool { return other == s })
	}
	return nil
}

// addVersion makes v the latest definition of its stream, which counts as retired until the catalog claims it.
func (c *Core) addVersion(v *version) *stream {
	s := findStream(c.retired, v.def.Name)
	if s == nil {
		s = &stream{key: keyOf(streamPrefix, v.def.Name)}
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

func (s *stream) current() *version { return s.versions[len(s.versions)-1] }

// eachSpan calls visit for each version in force between two positions, with its part of that range.
func (s *stream) eachSpan(from, to uint64, visit func(v *version, from, to uint64) error) error {
	for _, v := range s.versions {
		if start, end := max(from, v.from), min(to, v.to); start < end {
			if err := visit(v, start, end); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Core) allStreams() []*stream {
	if len(c.retired) == 0 {
		return c.streams
	}
	return slices.Concat(c.streams, c.retired)
}

func findStream(streams []*stream, name string) *stream {
	for _, s := range streams {
		if strings.EqualFold(s.def.Name, name) {
			return s
		}
	}
	return nil
}
