package alert

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/row"
)

// rosterVersion is a roster's first byte.
const rosterVersion = 3

// roster returns the stored form of a group: what its keys mean, and who has each rank.
func (g *group) roster() []byte {
	stored := binary.AppendUvarint(row.AppendString([]byte{rosterVersion}, g.shape), uint64(len(g.members)))
	for _, a := range g.members {
		stored = binary.AppendUvarint(row.AppendString(stored, strings.ToLower(a.def.Name)), uint64(a.clearRank))
	}
	return stored
}

// savedGroup is a stored roster, and the groups that now have its members.
type savedGroup struct {
	current bool
	heirs   []*heir
}

// heir is a group that takes over some members of a saved one.
type heir struct {
	*group
	ranks, clearRanks moves
}

// moves maps saved ranks to today's, a run at a time.
type moves []move

type move struct {
	saved run
	shift int32
}

func (m *moves) add(saved, now int32) {
	if last := len(*m) - 1; last >= 0 && (*m)[last].saved.to == saved && (*m)[last].shift == now-saved {
		(*m)[last].saved.to++
	} else {
		*m = append(*m, move{only(saved), now - saved})
	}
}

func (m moves) apply(saved ranks) (now ranks) {
	for _, move := range m {
		for _, r := range saved.inside(move.saved) {
			now.add(run{r.from + move.shift, r.to + move.shift})
		}
	}
	return now
}

// restore deals the saved keys out to today's groups. A group whose roster has changed has a new id, and is saved anew.
func (s *Set) restore(now Moment) error {
	saved, err := s.exchangeRosters()
	if err != nil {
		return err
	}
	for name, stored := range s.env.Store.Each(s.env.KeyPrefix) {
		groupID, id, _ := strings.Cut(name[len(s.env.KeyPrefix):], "\x00")
		from := saved[groupID]
		if len(from.heirs) > 0 {
			if err := from.bequeath(id, stored, now); err != nil {
				return err
			}
		}
		if !from.current {
			s.env.Store.Delete(name)
		}
	}
	for _, g := range s.groups {
		for _, k := range g.keys {
			k.mergeLanes()
		}
	}
	return nil
}

// exchangeRosters reads the stored rosters by id, and stores today's in their place.
func (s *Set) exchangeRosters() (map[string]savedGroup, error) {
	byName, rosters, saved := map[string]*Alert{}, map[string][]byte{}, map[string]savedGroup{}
	for _, g := range s.groups {
		roster := g.roster()
		sum := sha256.Sum256(roster)
		g.id = "#" + base64.RawURLEncoding.EncodeToString(sum[:9])
		rosters[g.id] = roster
		for _, a := range g.members {
			byName[strings.ToLower(a.def.Name)] = a
		}
	}
	for name, stored := range s.env.Store.Each(s.env.GroupPrefix) {
		id := name[len(s.env.GroupPrefix):]
		from, err := readRoster(stored, byName)
		if err != nil {
			return nil, fmt.Errorf("the store's alerts (%s): %w", name, err)
		}
		if from.current = rosters[id] != nil; !from.current {
			s.env.Store.Delete(name)
		}
		saved[id] = from
	}
	for id, roster := range rosters {
		s.env.Store.Set(s.env.GroupPrefix+id, roster)
	}
	return saved, nil
}

func readRoster(stored []byte, byName map[string]*Alert) (savedGroup, error) {
	from, heirs := savedGroup{}, map[*group]*heir{}
	add := func(shape, name string, rank, clearRank int32) {
		a := byName[name]
		if a == nil || a.group.shape != shape {
			return
		}
		if heirs[a.group] == nil {
			heirs[a.group] = &heir{group: a.group}
			from.heirs = append(from.heirs, heirs[a.group])
		}
		heirs[a.group].ranks.add(rank, a.rank)
		heirs[a.group].clearRanks.add(clearRank, a.clearRank)
	}
	r := row.Reader{Rest: stored}
	if version := r.Byte(); version != rosterVersion {
		return from, cmp.Or(newer.Check("alert", version, rosterVersion), row.ErrEncoding)
	}
	shape := r.Text()
	for rank := range r.Count() {
		add(shape, r.Text(), int32(rank), int32(r.Uvarint()))
	}
	return from, r.Err
}

func (from savedGroup) bequeath(id string, stored []byte, now Moment) error {
	r := row.Reader{Rest: stored}
	values, lanes := readKey(&r, from.heirs[0].silent(), now)
	if r.Err != nil {
		return fmt.Errorf("alert %s: %w", from.heirs[0].def.Name, r.Err)
	}
	for _, h := range from.heirs {
		k := h.keys[id]
		if k == nil {
			k = h.addKey(id, values)
		}
		// The first lane is left with the members that have never seen the key.
		for _, m := range h.ranks {
			k.lanes[0].quiet.remove(run{m.saved.from + m.shift, m.saved.to + m.shift})
		}
		for _, l := range lanes {
			h.inherit(k, l)
		}
		if !from.current {
			k.touch()
		}
	}
	return nil
}

func (h *heir) inherit(k *key, saved savedLane) {
	l := &lane{key: k, progress: saved.progress, quiet: h.ranks.apply(saved.quiet), firing: h.clearRanks.apply(saved.firing)}
	k.lanes = append(k.lanes, l)
	for _, old := range saved.waits {
		w := &old.wait
		w.members = h.ranks.apply(w.members)
		if old.evidenceNames != h.evidenceNames() && !h.silent() {
			l.quiet.add(w.members...) // The conditions now read other columns, so the hold proves nothing.
			k.touch()
			continue
		}
		if h.hold == nil {
			w.length = 0
		}
		h.sortByLength(w)
		h.retime(l.addWait(w))
	}
}
