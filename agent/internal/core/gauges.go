package core

import (
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/latest"
	"github.com/crocoedge/crocoedge/agent/internal/metrics"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// edition tells the contents of a view at one time from those at another.
type edition struct{ refreshes, rowsAtCut, expiredBefore int64 }

func (v *view) edition() edition { return edition{v.refreshes, v.rowsAtCut, v.expiredBefore} }

// gauges are a view's newest rows, kept so that it is read once for each edition.
type gauges struct {
	table *latest.Table
	of    edition
}

func (c *Core) latestOf(j *job, v *view) (*latest.Table, error) {
	defer lock(j, v)()
	if v.gauges.table == nil || v.gauges.of != v.edition() {
		table := latest.New(v.def)
		for b := range pausing(j, v.state.Rows()) {
			table.Add(b)
		}
		if err := j.err(); err != nil {
			return nil, err
		}
		table.AsOf, v.gauges = v.cutAt, gauges{table, v.edition()}
	}
	return v.gauges.table, nil
}

// Metrics gathers what a scrape shows. It refreshes no view, and waits for none.
func (c *Core) Metrics(done func(*metrics.Sample, error)) (cancel func(error)) {
	s := &metrics.Sample{
		Status: c.Status(), Ages: map[string]float64{}, ClockTrusted: c.clockState() == "trusted", ConfigHash: c.health.configHash,
		Uptime: c.now.Mono - c.health.startedAt, MaxSeries: c.env.Config.Metrics.MaxSeries,
	}
	var shown []*view
	for _, v := range c.views {
		if c.behind(v) && v.waitingSince != Never {
			s.Ages[v.def.Name] = (c.now.Mono - v.waitingSince).Seconds()
		}
		if !v.keptForParent() && c.env.Config.Metrics.Views.Has(v.def.Name) {
			shown = append(shown, v)
		}
	}
	if shown == nil {
		done(s, nil)
		return func(error) {}
	}
	return c.start(func(j *job) error {
		for _, v := range shown {
			if table := c.boundedGauges(j, v); table != nil {
				s.Views = append(s.Views, table)
			}
		}
		return j.err()
	}, func(err error) { done(s, err) }).cancel
}

// boundedGauges does without bounds while the view is being refreshed, or if they cannot be had.
func (c *Core) boundedGauges(j *job, v *view) *latest.Table {
	if v.locked {
		return v.gauges.table
	}
	table, err := c.latestOf(j, v)
	switch {
	case err != nil:
		return nil
	case !c.behind(v) || len(table.Rows) == 0:
		return table.WithBounds(nil)
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	text := "SELECT * FROM " + quote(v.def.Name)
	if oldest := table.Oldest(); !oldest.IsNull() {
		text += fmt.Sprintf(" WHERE %s >= %s '%s'", quote(table.Columns[table.Times[0]].Name), oldest.Type, oldest)
	}
	answer, err := c.execute(j, sql.Split(sql.Source{Name: "metrics.views", Text: text})[0], false)
	if err != nil {
		c.warn("a view's gauges have no bounds", v.def.Name, func() []any { return []any{"view", v.def.Name, "cause", err} })
		return table
	}
	return table.WithBounds(answer)
}
