package bind

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// options holds a WITH list by lower-case name.
type options map[string]syntax.Option

// options checks a WITH list against the names that are known, and those that are refused by name.
func (b *binder) options(list []syntax.Option, known []string, missing ...string) options {
	set := options{}
	for _, option := range list {
		name := fold(option.Name.Text)
		switch {
		case slices.Contains(missing, name):
			b.refuse(option.Name, "the option "+name)
		case !slices.Contains(known, name):
			b.failHint(option.Name, choices(name, known), "unknown option %q", option.Name.Text)
		case set[name].Value != nil:
			b.fail(option.Name, "the option %s is given twice", name)
		}
		set[name] = option
	}
	return set
}

// text returns an option's value, or nil if it is absent.
func (b *binder) text(set options, name string) *syntax.Literal {
	value := set[name].Value
	if value != nil && value.Kind != syntax.StringLiteral {
		b.fail(value, "the option %s needs text in single quotes", name)
	}
	return value
}

// choice returns one of the allowed values, the first by default.
func (b *binder) choice(set options, name string, allowed ...string) string {
	value := set[name].Value
	if value == nil {
		return allowed[0]
	}
	if !slices.Contains(allowed, fold(value.Text)) {
		b.failHint(value, choices(value.Text, allowed), "the option %s cannot be %q", name, value.Text)
	}
	return fold(value.Text)
}

// durationOption returns 0 for an option that is absent.
func (b *binder) durationOption(set options, name string) time.Duration {
	value := b.text(set, name)
	if value == nil {
		return 0
	}
	span, err := expr.ParseInterval(value.Text)
	if err != nil {
		b.failHint(value, "write it like '90 seconds' or '30 days'", "the option %s needs a duration: %v", name, err)
	}
	return b.duration(value, span, name)
}

// constantDuration evaluates an INTERVAL expression.
func (b *binder) constantDuration(e syntax.Expr, what string) time.Duration {
	return b.duration(e, b.constant(e, row.Interval, what).Span(), what)
}

func (b *binder) duration(at place, span row.Span, what string) time.Duration {
	if span.Compare(row.Span{}) <= 0 {
		b.fail(at, "%s must be longer than zero", what)
	}
	// Half of what a Duration holds, so that adding two cannot overflow.
	if span.Compare(row.Span{Micros: math.MaxInt64 / 2000}) > 0 {
		b.fail(at, "%s must be under 146 years", what)
	}
	return time.Duration(span.Length()) * time.Microsecond
}

var relationOptions = []string{"sync", "sync_interval", "retention"}

// relation fills in what streams and views share, but for their columns.
func (b *binder) relation(name syntax.Name, set options) catalog.Relation {
	return catalog.Relation{
		Name:         name.Text,
		SQL:          strings.Clone(b.source.Text),
		Sync:         b.choice(set, "sync", "true", "false") == "true",
		SyncInterval: b.durationOption(set, "sync_interval"),
	}
}
