package infer

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/payload"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	maxKeyBytes     = 256
	maxFields       = 500
	maxPositions    = 64
	maxExampleRunes = 32
)

// shape sums up all that was seen at one place in messages.
type shape struct {
	key                      string
	objects, arrays, scalars int64
	// fields are an object's, in the order in which they were first seen.
	fields []*shape
	// each sums up all of an array's elements, and at the scalars among its first ones.
	each              *shape
	at                []*shape
	shortest, longest int

	// misfits has bit 1<<t set if some scalar does not convert to type t.
	misfits uint8
	traits  trait
	// numbers counts the scalars that are numbers, and recent those that are times near their arrival.
	numbers, recent int64
	// example is the first scalar, and odd the first that is no number.
	example, odd string
}

// trait is something that at least one scalar showed.
type trait uint16

const (
	quoted trait = 1 << iota
	fractional
	huge
	withUnit
	decimalComma
	ambiguousComma
	// code is digits that are no quantity: with a leading zero, or hexadecimal.
	code
	surelyTime
	plausibleTime
	zoneless
	byTab
	bySemicolon
	byComma
)

var delimiterTraits = map[string]trait{"\t": byTab, ";": bySemicolon, ",": byComma}

// budget limits the shapes that a survey holds.
type budget struct {
	left     int
	exceeded bool
}

func (b *budget) take(allowed bool) bool {
	if allowed = allowed && b.left > 0; allowed {
		b.left--
	}
	b.exceeded = b.exceeded || !allowed
	return allowed
}

func (s *shape) field(key string, b *budget) *shape {
	if i := slices.IndexFunc(s.fields, func(f *shape) bool { return f.key == key }); i >= 0 {
		return s.fields[i]
	}
	if !b.take(len(s.fields) < maxFields && len(key) <= maxKeyBytes && utf8.ValidString(key)) {
		return nil
	}
	s.fields = append(s.fields, &shape{key: key})
	return s.fields[len(s.fields)-1]
}

func (s *shape) element(b *budget) *shape {
	if s.each == nil && b.take(true) {
		s.each = &shape{}
	}
	return s.each
}

func (s *shape) position(i int, b *budget) *shape {
	for len(s.at) <= i {
		if !b.take(true) {
			return nil
		}
		s.at = append(s.at, &shape{})
	}
	return s.at[i]
}

// add records a part. s is nil for a place that is past a limit.
func (s *shape) add(p *payload.Part, arrival int64, b *budget) {
	switch {
	case s == nil:
	case p.Form == payload.Object:
		s.objects++
		for i := range p.Parts {
			s.field(p.Parts[i].Key, b).add(&p.Parts[i], arrival, b)
		}
	case p.Form == payload.Array:
		s.addArrays(1, len(p.Parts), len(p.Parts))
		s.traits |= when(len(p.Parts) > 1, delimiterTraits[p.Text])
		for i := range p.Parts {
			element := &p.Parts[i]
			if s.element(b).add(element, arrival, b); i < maxPositions && element.Form < payload.Object {
				s.position(i, b).add(element, arrival, b)
			}
		}
	case p.Fits != 0:
		s.addScalar(p, arrival)
	}
}

func (s *shape) addArrays(count int64, shortest, longest int) {
	if s.arrays == 0 {
		s.shortest = shortest
	}
	s.arrays, s.shortest, s.longest = s.arrays+count, min(s.shortest, shortest), max(s.longest, longest)
}

var earliest, latest = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

func (s *shape) addScalar(p *payload.Part, arrival int64) {
	if s.scalars++; s.example == "" {
		s.example = shorten(p.Text)
	}
	s.misfits |= ^p.Fits
	s.traits |= when(p.Form == payload.String || p.Form == payload.Bytes, quoted)
	isNumber := p.Fits&(1<<row.Float) != 0
	if isNumber {
		s.numbers++
		s.traits |= numberTraits(p)
	} else if s.odd == "" {
		s.odd = shorten(p.Text)
	}
	if p.Fits&(1<<row.Timestamp) == 0 {
		return
	}
	s.traits |= when(!isNumber || p.Form == payload.Tagged, surelyTime) | when(p.Time >= earliest && p.Time < latest, plausibleTime) |
		when(!isNumber && strings.Count(p.Text, "-") == 2 && !strings.ContainsAny(p.Text, "+ZzU"), zoneless)
	if max(p.Time-arrival, arrival-p.Time) <= row.Day {
		s.recent++
	}
}

func numberTraits(p *payload.Part) trait {
	const digits = "0123456789"
	text := strings.TrimLeft(p.Text, " \t+-")
	rest := strings.TrimLeft(text, digits)
	whole := len(text) - len(rest)
	t := when(rest != "" && strings.ContainsAny(rest[:1], ".,eE"), fractional) | when(whole > 15, huge)
	if p.Form != payload.String {
		return t
	}
	isHex := rest != "" && strings.Trim(rest, digits+"abcdefABCDEF") == "" && (len(rest) > 1 || !strings.ContainsAny(rest, "ACF"))
	return t | when(p.NeedsComma, ambiguousComma) | when(!p.NeedsComma && strings.HasPrefix(rest, ","), decimalComma) |
		when(isHex || whole > 1 && text[0] == '0' && t&fractional == 0, code) | when(strings.Trim(rest, digits+".,eE+- ") != "", withUnit)
}

func when(condition bool, t trait) trait {
	if condition {
		return t
	}
	return 0
}

func shorten(text string) string {
	count := 0
	for i := range text {
		if count++; count > maxExampleRunes {
			return text[:i] + "…"
		}
	}
	return text
}

// merge adds what o saw. Either may be nil.
func (s *shape) merge(o *shape, b *budget) {
	if s == nil || o == nil {
		return
	}
	s.objects, s.scalars, s.numbers, s.recent = s.objects+o.objects, s.scalars+o.scalars, s.numbers+o.numbers, s.recent+o.recent
	s.misfits, s.traits = s.misfits|o.misfits, s.traits|o.traits
	s.example, s.odd = cmp.Or(s.example, o.example), cmp.Or(s.odd, o.odd)
	for _, f := range o.fields {
		s.field(f.key, b).merge(f, b)
	}
	if o.arrays > 0 {
		s.addArrays(o.arrays, o.shortest, o.longest)
	}
	if o.each != nil {
		s.element(b).merge(o.each, b)
	}
	for i, at := range o.at {
		s.position(i, b).merge(at, b)
	}
}

func (s *shape) has(t trait) bool     { return s.traits&t != 0 }
func (s *shape) fits(t row.Type) bool { return s.misfits&(1<<t) == 0 }
