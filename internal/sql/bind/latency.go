package bind

import (
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/expr"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// latency reads a view's option of that name: a duration, or a percentage of one batch.
func (b *binder) latency(set options) catalog.Latency {
	const hint = "write it like '200ms', '2 seconds' or '10%'"
	value := b.text(set, "latency")
	if value == nil {
		return catalog.Latency{}
	}
	text := strings.TrimSpace(fold(value.Text))
	for _, unit := range []string{"%", "percent"} {
		if number, found := strings.CutSuffix(text, unit); found {
			percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
			if err != nil || !(percent > 0 && percent <= 100) {
				b.failHint(value, hint, "the option latency needs a percentage above 0 and up to 100, not %q", value.Text)
			}
			return catalog.Latency{Percent: percent}
		}
	}
	span, err := expr.ParseInterval(text)
	if err != nil {
		b.failHint(value, hint, "the option latency needs a duration or a percentage: %v", err)
	}
	return catalog.Latency{Time: b.duration(value, span, "latency")}
}
