package infer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/order"
)

const wildcard = "+"

// group is topics of one depth and format that one stream reads.
type group struct {
	format int
	levels []string
	topics []*topic

	// title, if set, names the stream of a kind that is known.
	title  string
	zigbee bool
	// stream and declared are set once its statement is written.
	stream   string
	declared []column
}

// canSubscribe reports whether some filter without # selects the topic.
func canSubscribe(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return name != "" && first != "$share" && (!strings.HasPrefix(first, "$") || canSpell(first))
}

func canSpell(level string) bool {
	return utf8.ValidString(level) && level != "*" && !strings.ContainsFunc(level, func(r rune) bool {
		return r == '+' || r == '#' || !unicode.IsGraphic(r)
	})
}

// groups sorts the topics into kinds. Each holds every topic that its filter
// selects, so that its types suit all that the stream will get.
func (s *Survey) groups() (groups []*group, unreadable []*topic) {
	var all []*topic
	var kinds []*group
	for _, name := range slices.Sorted(maps.Keys(s.topics)) {
		t := s.topics[name]
		format, ok := t.format()
		if !ok {
			unreadable = append(unreadable, t)
			continue
		}
		all = append(all, t)
		if g := s.knownGroup(t, format); g != nil {
			if !slices.ContainsFunc(groups, func(other *group) bool { return other.selects(t) }) {
				g.topics, groups = []*topic{t}, append(groups, g)
			}
			continue
		}
		i := slices.IndexFunc(kinds, func(g *group) bool { return g.format == format && g.welcomes(t) })
		if i < 0 {
			i, kinds = len(kinds), append(kinds, &group{format: format, levels: slices.Clone(t.levels)})
		}
		kinds[i].add(t)
	}
	for _, g := range kinds {
		groups = append(groups, s.narrow(g, all)...)
	}
	return widestOnly(groups, all), unreadable
}

func (g *group) add(t *topic) {
	g.topics = append(g.topics, t)
	for i, level := range t.levels {
		if level != g.levels[i] || !canSpell(level) {
			g.levels[i] = wildcard
		}
	}
}

// welcomes reports whether t is of the group's kind: named alike, and with like messages.
func (g *group) welcomes(t *topic) bool {
	last := len(g.levels) - 1
	if len(t.levels) != last+1 || t.levels[0] != g.levels[0] && (strings.HasPrefix(t.levels[0], "$") || strings.HasPrefix(g.levels[0], "$")) {
		return false
	}
	var same, changed int
	for i, level := range g.levels {
		if level == t.levels[i] {
			same++
		} else if level != wildcard {
			changed++
		}
	}
	sameRoot, sameEnd := g.levels[0] == t.levels[0], g.levels[last] == t.levels[last]
	a, b := g.topics[0].shapes[g.format], t.shapes[g.format]
	switch {
	case same == 0:
		return false
	case g.format == asText:
		return (sameRoot || same >= 2) && a.fits(numberType) == b.fits(numberType)
	case g.format == asCSV:
		return (sameRoot || same >= 2) && a.longest == b.longest
	}
	return sameRoot && sameEnd && changed <= 1 || shareFields(a, b)
}

// shareFields reports whether half of the smaller shape's fields are in the other.
func shareFields(a, b *shape) bool {
	if a.objects == 0 && a.each != nil {
		a = a.each
	}
	if b.objects == 0 && b.each != nil {
		b = b.each
	}
	if len(a.fields) == 0 || len(b.fields) == 0 {
		return len(a.fields) == len(b.fields)
	}
	shared := 0
	for _, f := range a.fields {
		if slices.ContainsFunc(b.fields, func(o *shape) bool { return o.key == f.key && (o.arrays > 0) == (f.arrays > 0) }) && (len(a.fields) == 1 || !isTimeName(f.key)) {
			shared++
		}
	}
	return 2*shared >= min(len(a.fields), len(b.fields))
}

func (g *group) selects(t *topic) bool {
	return slices.EqualFunc(g.levels, t.levels, func(filter, level string) bool { return filter == wildcard || filter == level }) &&
		(g.levels[0] != wildcard || !strings.HasPrefix(t.levels[0], "$"))
}

// selectsOtherKind also counts words as another kind than numbers, which they would make TEXT.
func (g *group) selectsOtherKind(all []*topic) bool {
	numbers := g.format == asText && g.topics[0].shapes[asText].fits(numberType)
	return slices.ContainsFunc(all, func(t *topic) bool {
		if !g.selects(t) {
			return false
		}
		format, _ := t.format()
		return format != g.format || g.format == asText && numbers != t.shapes[asText].fits(numberType)
	})
}

// narrow splits a group until its filter selects no topic of another kind, and
// then gives it the user's own wildcards if they select none either.
func (s *Survey) narrow(g *group, all []*topic) (parts []*group) {
	if len(g.topics) == 1 || !g.selectsOtherKind(all) {
		wide := &group{format: g.format, levels: slices.Clone(g.levels), topics: g.topics}
		for i := range min(len(s.filter), len(g.levels)) {
			if s.filter[i] == wildcard {
				wide.levels[i] = wildcard
			}
		}
		if wide.selectsOtherKind(all) {
			wide = g
		}
		return []*group{wide}
	}
	level := len(g.levels) - 1
	for !slices.ContainsFunc(g.topics, func(t *topic) bool { return t.levels[level] != g.topics[0].levels[level] }) {
		level--
	}
	byLevel := map[string]*group{}
	for _, t := range g.topics {
		if byLevel[t.levels[level]] == nil {
			byLevel[t.levels[level]] = &group{format: g.format, levels: slices.Clone(t.levels)}
		}
		byLevel[t.levels[level]].add(t)
	}
	for _, name := range slices.Sorted(maps.Keys(byLevel)) {
		parts = append(parts, s.narrow(byLevel[name], all)...)
	}
	return parts
}

// widestOnly drops the groups whose topics others read already.
func widestOnly(groups []*group, all []*topic) (kept []*group) {
	wildcards := func(g *group) int { return strings.Count(g.filter(), wildcard) }
	order.Stable(groups, func(a, b *group) int { return cmp.Compare(wildcards(b), wildcards(a)) })
	covered := map[*topic]bool{}
	for _, g := range groups {
		if !slices.ContainsFunc(g.topics, func(t *topic) bool { return !covered[t] }) {
			continue
		}
		g.topics, kept = nil, append(kept, g)
		for _, t := range all {
			if g.selects(t) {
				format, _ := t.format()
				g.topics, covered[t] = append(g.topics, t), covered[t] || format == g.format
			}
		}
	}
	order.Sort(kept, func(a, b *group) int { return cmp.Compare(a.filter(), b.filter()) })
	return kept
}

// name leaves out the levels that look like serial numbers.
func (g *group) name() string {
	if g.title != "" {
		return g.title
	}
	name := identifier(strings.Join(slices.DeleteFunc(slices.Clone(g.levels), func(level string) bool {
		return len(level) >= 12 && strings.Trim(level, "0123456789abcdefABCDEF:-") == ""
	}), " "))
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

func (g *group) filter() string { return strings.Join(g.levels, "/") }
