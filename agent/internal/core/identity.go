package core

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const maxHardwareIDs = 16

// identity is whose files this store writes upstream.
type identity struct {
	// prefix starts each file's name.
	prefix string
	// id is the store's own, unless the store was copied from other hardware.
	id       string
	hardware []string
}

// openIdentity notices a renamed gateway or a cloned card, and returns the id that files carry.
func (c *Core) openIdentity() string {
	c.forgetOriginal()
	was := identity{id: c.store.ID()}
	if r := (row.Reader{Rest: c.store.Get(identityKey)}); len(r.Rest) > 0 {
		for was.prefix, was.id = r.Text(), r.Text(); len(r.Rest) > 0 && r.Err == nil; {
			was.hardware = append(was.hardware, r.Text())
		}
	}
	now := &c.upstream.identity
	if *now = was; c.env.Config.Upstream.URL == "" {
		return now.id
	}
	if !c.env.Config.Upstream.DetectClones {
		now.hardware = nil
	} else if !otherHardware(was.hardware, c.env.Hardware) {
		// An interface may be missing at one start and back at the next.
		now.hardware = slices.Clone(c.env.Hardware)
		for _, id := range was.hardware {
			if len(now.hardware) < maxHardwareIDs && !slices.Contains(now.hardware, id) {
				now.hardware = append(now.hardware, id)
			}
		}
	} else {
		now.hardware = c.env.Hardware
		now.id = fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, was.id, now.hardware)))
		c.log.Warn("this store comes from other hardware, so its upstream files get a new id: see docs/upstream.md", "old", was.id, "new", now.id)
		for key := range c.store.Each(formerPrefix) {
			c.store.Delete(key)
		}
	}
	if now.prefix = spool.Prefix(c.env.Config.Gateway, now.id); was.prefix != "" && was.prefix != now.prefix && was.id == now.id {
		c.noteRename(was.prefix)
	}
	stored := row.AppendString(row.AppendString(nil, now.prefix), now.id)
	for _, id := range now.hardware {
		stored = row.AppendString(stored, id)
	}
	c.store.Set(identityKey, stored)
	return now.id
}

// otherHardware compares serial numbers if both sides have one, and else addresses, since a sandbox may hide either.
func otherHardware(was, now []string) bool {
	for _, addresses := range []bool{false, true} {
		only := func(ids []string) []string {
			return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return strings.HasPrefix(id, config.NetworkID) != addresses })
		}
		if was, now := only(was), only(now); len(was) > 0 && len(now) > 0 {
			return !slices.ContainsFunc(now, func(id string) bool { return slices.Contains(was, id) })
		}
	}
	return false
}

// isInherited reports whether a file waited in the store that this one was copied from, and could overwrite a newer one of that store's.
func (c *Core) isInherited(f spool.File) bool {
	id := c.upstream.identity.id
	return f.View && !strings.HasSuffix(f.Name, "-"+id+".parquet")
}

// noteRename remembers that the files of views and tables so far have an earlier prefix.
func (c *Core) noteRename(prefix string) {
	note := func(name string, days []int64) {
		former := c.formerPrefixes(name)
		for _, day := range days {
			if former[day] == "" {
				former[day] = prefix
			}
		}
		c.saveFormerPrefixes(name, former)
	}
	for key, stored := range c.store.Each(exportedPrefix) {
		var p partitions
		p.readExported(stored)
		note(strings.TrimPrefix(key, exportedPrefix), slices.Collect(maps.Keys(p.exported)))
	}
}

// emptyFormer empties the files that some days had under an earlier name, which would double their rows.
func (c *Core) emptyFormer(name string, columns row.Schema, daily bool, days []int64) error {
	former, daysOf := c.formerPrefixes(name), map[string][]int64{}
	for _, day := range days {
		if prefix := former[day]; prefix != "" && prefix != c.upstream.identity.prefix {
			daysOf[prefix] = append(daysOf[prefix], day)
		}
		delete(former, day)
	}
	for _, prefix := range slices.Sorted(maps.Keys(daysOf)) {
		if err := c.spool.StageEmpty(prefix, name, columns, daily, daysOf[prefix]); err != nil {
			return err
		}
	}
	c.saveFormerPrefixes(name, former)
	return nil
}

func (c *Core) formerPrefixes(name string) map[int64]string {
	former := map[int64]string{}
	for r := (row.Reader{Rest: c.store.Get(keyOf(formerPrefix, name))}); len(r.Rest) > 0 && r.Err == nil; {
		day := r.Varint()
		former[day] = r.Text()
	}
	return former
}

func (c *Core) saveFormerPrefixes(name string, former map[int64]string) {
	if len(former) == 0 {
		c.store.Delete(keyOf(formerPrefix, name))
		return
	}
	var stored []byte
	for _, day := range slices.Sorted(maps.Keys(former)) {
		stored = row.AppendString(binary.AppendVarint(stored, day), former[day])
	}
	c.store.Set(keyOf(formerPrefix, name), stored)
}
