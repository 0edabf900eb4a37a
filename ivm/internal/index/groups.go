package index

// An ordered group is a treap, with each row's seeded hash for its priority, and any other
// is a ring. Both live in the slots' links, so a group of one row costs nothing extra.

const low, high = 0, 1

func (r *Rows) root(g int32) int32 {
	if g == None || int(g) >= len(r.groups) {
		return None
	}
	return r.groups[g].root
}

// branch says on which side of a node a row belongs.
func (r *Rows) branch(id, node int32) int {
	if order := r.order(id, node); order < 0 || order == 0 && id < node {
		return low
	}
	return high
}

func (r *Rows) link(id int32) {
	s := &r.slots[id]
	at := &r.groups[s.group].root
	switch {
	case r.order != nil:
		for *at != None && r.slots[*at].hash > s.hash {
			at = &r.slots[*at].links[r.branch(id, *at)]
		}
		r.split(*at, id)
		*at = id
	case *at == None:
		*at, s.links = id, [2]int32{id, id}
	default:
		last := r.slots[*at].links[low]
		s.links = [2]int32{last, *at}
		r.slots[last].links[high], r.slots[*at].links[low] = id, id
	}
}

// split shares out the tree under node between the two children of id.
func (r *Rows) split(node, id int32) {
	ends := [2]*int32{&r.slots[id].links[low], &r.slots[id].links[high]}
	for node != None {
		towards := r.branch(id, node)
		next := &r.slots[node].links[towards]
		*ends[1-towards] = node
		ends[1-towards], node = next, *next
	}
	*ends[low], *ends[high] = None, None
}

func (r *Rows) unlink(id int32) {
	s := &r.slots[id]
	at, below, above := &r.groups[s.group].root, s.links[low], s.links[high]
	switch {
	case r.order != nil:
		for *at != id {
			at = &r.slots[*at].links[r.branch(id, *at)]
		}
		r.merge(at, below, above)
	case above == id:
		*at = None
	default:
		if r.slots[below].links[high], r.slots[above].links[low] = above, below; *at == id {
			*at = above
		}
	}
}

func (r *Rows) merge(at *int32, below, above int32) {
	for below != None && above != None {
		if r.slots[below].hash > r.slots[above].hash {
			*at = below
			at = &r.slots[below].links[high]
			below = *at
		} else {
			*at = above
			at = &r.slots[above].links[low]
			above = *at
		}
	}
	*at = max(below, above)
}

// Any returns some committed row of a group, or None. Here and below, the group may be None.
func (r *Rows) Any(g int32) int32 { return r.root(g) }

// End returns the first or the last row of an ordered group, or None.
func (r *Rows) End(g int32, last bool) int32 {
	towards, end := low, None
	if last {
		towards = high
	}
	for node := r.root(g); node != None; node = r.slots[node].links[towards] {
		end = node
	}
	return end
}

// Last returns the last row of an ordered group that is early, or None. The early rows must come first.
func (r *Rows) Last(g int32, early func(id int32) bool) int32 {
	last := None
	for node := r.root(g); node != None; {
		if early(node) {
			last, node = node, r.slots[node].links[high]
		} else {
			node = r.slots[node].links[low]
		}
	}
	return last
}

// Scan visits a group's committed rows in order until visit returns false. In an ordered
// group it skips, by searching, the early ones, which must come first. Nothing may be committed meanwhile.
func (r *Rows) Scan(g int32, early, visit func(id int32) bool) {
	root := r.root(g)
	if r.order != nil {
		r.scanTree(root, early, visit)
		return
	}
	for id := root; id != None && visit(id); {
		if id = r.slots[id].links[high]; id == root {
			return
		}
	}
}

func (r *Rows) scanTree(node int32, early, visit func(id int32) bool) bool {
	for ; node != None; node = r.slots[node].links[high] {
		if early != nil && early(node) {
			continue
		}
		if !r.scanTree(r.slots[node].links[low], early, visit) || !visit(node) {
			return false
		}
		early = nil
	}
	return true
}
