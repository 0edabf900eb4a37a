package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
)

// waitingFor says why a view has pending rows.
func (c *Core) waitingFor(v *view) string {
	switch {
	case v.planned || v.locked:
		return "work in progress"
	case v.failure.count > 0:
		return "a retry after an error"
	case !c.Allows(v.work()):
		return c.waitingForPower("refresh")
	case v.pullingSince != Never || (v.pendingRows() == 0 && slices.ContainsFunc(v.inputs, func(r *reader) bool { return r.source.held.pulled() })):
		return "devices to send the rows that they hold"
	case v.def.Refresh == nil:
		return "a query or an upload"
	case v.postponement.active:
		return v.postponement.cause
	}
	return "its condition: " + describe(v.def.Refresh, v.def.Columns)
}

func (c *Core) waitingForPower(work string) string {
	if cause := c.heldBackFor(); cause != "" {
		return fmt.Sprintf("power: no %s %s", work, cause)
	}
	return fmt.Sprintf("power: no %s while the battery tier is %s", work, c.power.tier)
}

func describe(r *catalog.Refresh, columns row.Schema) string {
	switch r.Kind {
	case catalog.RefreshInterval:
		return fmt.Sprintf("INTERVAL '%s'", row.Span{Micros: r.Interval.Microseconds()})
	case catalog.RefreshPending:
		return fmt.Sprintf("PENDING > %d", r.Rows)
	case catalog.RefreshAt:
		return fmt.Sprintf("AT '%s' TIME ZONE '%s'", strings.TrimSuffix(time.Time{}.Add(r.TimeOfDay).Format(time.TimeOnly), ":00"), r.Zone)
	case catalog.RefreshChange:
		text := fmt.Sprintf("CHANGE(%s) > %g", columns[r.Column].Name, r.Amount)
		if r.Percent {
			text += " PERCENT"
		}
		return text
	}
	parts := make([]string, len(r.Parts))
	for i, part := range r.Parts {
		if parts[i] = describe(part, columns); len(part.Parts) > 0 {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	if r.Kind == catalog.RefreshAll {
		return strings.Join(parts, " AND ")
	}
	return strings.Join(parts, " OR ")
}

// explainDue says whether a view is due, with the state of each part of its condition.
func (c *Core) explainDue(j *job, v *view) ([]string, error) {
	defer lock(j, v)()
	switch {
	case !c.behind(v):
		return []string{"not due: it is up to date"}, nil
	case v.def.Refresh == nil:
		return []string{"not due: it has no REFRESH WHEN, and waits for a query or an upload"}, nil
	}
	c.timePassed(v)
	if err := c.track(j, v); err != nil {
		return nil, err
	}
	verdict := "not due: its condition does not hold"
	if c.holds(v, v.def.Refresh) {
		if verdict = "due: its condition holds"; !c.Allows(v.work()) {
			verdict += ", but it waits for " + c.waitingForPower("refresh")
		}
	}
	return append([]string{verdict}, c.explainCondition(v, v.def.Refresh)...), nil
}

func (c *Core) explainCondition(v *view, r *catalog.Refresh) (lines []string) {
	for _, part := range r.Parts {
		lines = append(lines, c.explainCondition(v, part)...)
	}
	holds, reason := c.holds(v, r), ""
	switch r.Kind {
	case catalog.RefreshInterval:
		reason = fmt.Sprintf("the oldest change has waited %s", (c.now.Mono - min(v.waitingSince, c.now.Mono)).Round(time.Second))
	case catalog.RefreshPending:
		reason = fmt.Sprintf("%d rows are pending", v.pendingRows()+v.heldRows())
	case catalog.RefreshAt:
		if reason = "the clock is not trusted, so it counts 24 hours from the oldest change"; c.now.Trusted && v.waitingSince != Never {
			reason = "the first such time since the oldest change is " + time.UnixMicro(c.nextTimeOfDay(v, r)).In(r.Zone).Format(time.RFC3339)
		}
	case catalog.RefreshChange:
		if reason = "the bounds keep every row within that"; holds {
			reason = "the bounds do not keep every row within that, or a row may appear or go"
		}
	default:
		return lines
	}
	return []string{fmt.Sprintf("  %s is %t: %s", describe(r, v.def.Columns), holds, reason)}
}
