package simulate

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/crocoedge/crocoedge/internal/report"
)

// Report is the outcome of a simulation.
type Report struct {
	Board      string  `json:"board"`
	BatteryWh  float64 `json:"battery_wh"`
	PanelWatts float64 `json:"panel_watts"`
	Sun        string  `json:"sun"`
	SunKWh     float64 `json:"sun_kwh_per_m2"`
	Workload   string  `json:"workload"`
	// Scale is how many messages each one that the core got stands for.
	Scale       float64      `json:"workload_scale"`
	Agents      []*Outcome   `json:"agents"`
	Assumptions []Assumption `json:"assumptions"`
	Notes       []string     `json:"notes"`

	// sun starts on 1 January, and the agents' days on firstDay.
	sun      []float64
	firstDay int
}

// measure is one line of the comparison.
type measure struct {
	key, label string
	value      func(*Outcome) float64
	show       func(float64) string
}

func measures() []measure {
	return []measure{
		{"dark_hours", "Hours dark", func(o *Outcome) float64 { return o.DarkHours }, whole},
		{"asleep_hours", "Hours asleep", func(o *Outcome) float64 { return o.AsleepHours }, whole},
		{"readings", "Readings", func(o *Outcome) float64 { return o.Readings }, whole},
		{"readings_lost", "  lost", func(o *Outcome) float64 { return o.ReadingsLost }, whole},
		{"alerts", "Alerts", func(o *Outcome) float64 { return float64(o.Alerts) }, whole},
		{"alerts_missed", "  missed", func(o *Outcome) float64 { return float64(o.AlertsMissed) }, whole},
		{"alert_delay_mean_seconds", "  mean delay", func(o *Outcome) float64 { return o.AlertDelay.Mean }, timeSpan},
		{"alert_delay_worst_seconds", "  worst delay", func(o *Outcome) float64 { return o.AlertDelay.Worst }, timeSpan},
		{"view_staleness_mean_seconds", "Staleness of views, mean", func(o *Outcome) float64 { return o.ViewStaleness.Mean }, timeSpan},
		{"view_staleness_worst_seconds", "  worst", func(o *Outcome) float64 { return o.ViewStaleness.Worst }, timeSpan},
		{"upstream_staleness_mean_seconds", "Staleness upstream, mean", func(o *Outcome) float64 { return o.UpstreamStaleness.Mean }, timeSpan},
		{"upstream_staleness_worst_seconds", "  worst", func(o *Outcome) float64 { return o.UpstreamStaleness.Worst }, timeSpan},
		{"radio_wake_ups", "Radio wake-ups", func(o *Outcome) float64 { return o.RadioWakeUps }, whole},
		{"bytes", "Bytes", func(o *Outcome) float64 { return o.Bytes }, func(b float64) string { return fmt.Sprintf("%.1f MB", b/1e6) }},
		{"modelled_joules", "Modelled joules", func(o *Outcome) float64 { return o.UsedJoules }, kilojoules},
		{"modelled_joules_board", "  board", func(o *Outcome) float64 { return o.Joules.Board }, kilojoules},
		{"modelled_joules_cpu", "  work on the CPU", func(o *Outcome) float64 { return o.Joules.CPU }, kilojoules},
		{"modelled_joules_radio", "  radio", func(o *Outcome) float64 { return o.Joules.Radio }, kilojoules},
		{"modelled_joules_modem_idle", "  idle modem", func(o *Outcome) float64 { return o.Joules.ModemIdle }, kilojoules},
	}
}

func (r *Report) measures() []measure {
	if r.Agents[0].SmallestBattery == nil {
		return measures()
	}
	return append(measures(), measure{"smallest_battery_wh", "Smallest battery, never dark", func(o *Outcome) float64 { return *o.SmallestBattery }, func(wh float64) string {
		if wh == 0 {
			return "none"
		}
		return figure(wh) + " Wh"
	}})
}

// Print writes the comparison, and every assumption.
func (r *Report) Print(w io.Writer, f report.Format) error {
	switch f {
	case report.JSON:
		out := json.NewEncoder(w)
		out.SetEscapeHTML(false)
		return out.Encode(r)
	case report.CSV:
		return r.printCSV(w)
	}
	return r.printTable(w)
}

// printCSV has a row for each agent, which repeats the assumptions, so that the rows of many runs can be joined.
func (r *Report) printCSV(w io.Writer) error {
	rows := [][]string{{"agent"}}
	for _, o := range r.Agents {
		rows = append(rows, []string{strings.Replace(o.Agent, "+", "with", 1)}) // A spreadsheet takes + for a formula.
	}
	for _, m := range r.measures() {
		rows[0] = append(rows[0], m.key)
		for i, o := range r.Agents {
			rows[i+1] = append(rows[i+1], figure(math.Round(m.value(o)*100)/100))
		}
	}
	for _, a := range r.Assumptions {
		rows[0] = append(rows[0], "assumed_"+strings.ReplaceAll(a.Name, "-", "_"))
		for i := range r.Agents {
			rows[i+1] = append(rows[i+1], a.Value)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (r *Report) headline() string {
	return fmt.Sprintf("%s, with %s Wh of battery and %s W of panel", printable(r.Board), figure(r.BatteryWh), figure(r.PanelWatts))
}

func (r *Report) printTable(w io.Writer) error {
	var page bytes.Buffer
	fmt.Fprintln(&page, "Assumptions, each of which is a flag:")
	table := tabwriter.NewWriter(&page, 0, 0, 2, ' ', 0)
	for _, a := range r.Assumptions {
		fmt.Fprintf(table, "  --%s\t%s %s\t%s\n", a.Name, a.Value, a.Unit, a.About)
	}
	_ = table.Flush() // A buffer takes anything.
	fmt.Fprintf(&page, "\nA year on %s. All energy is modelled.\nSun: %s, %.0f kWh/m².\nWorkload: %s; the core gets 1 message in %.3g.\n",
		r.headline(), printable(r.Sun), r.SunKWh, printable(r.Workload), r.Scale)
	for _, note := range r.Notes {
		fmt.Fprintf(&page, "Note: %s.\n", printable(note))
	}
	line := func(label string, cell func(*Outcome) string) {
		fmt.Fprintf(&page, "\n%-28s", label)
		for _, o := range r.Agents {
			fmt.Fprintf(&page, "%*s", max(12, len(o.Agent)+2), cell(o))
		}
	}
	line("", func(o *Outcome) string { return o.Agent })
	for _, m := range r.measures() {
		line(m.label, func(o *Outcome) string { return m.show(m.value(o)) })
	}
	page.WriteByte('\n')
	_, err := page.WriteTo(w)
	return err
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// whole groups the digits in threes.
func whole(value float64) string {
	digits := strconv.FormatFloat(value, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func kilojoules(joules float64) string {
	if joules < 1e5 {
		return fmt.Sprintf("%.1f kJ", joules/1000)
	}
	return whole(joules/1000) + " kJ"
}

func timeSpan(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.1f h", seconds/3600)
	}
	return fmt.Sprintf("%.1f days", seconds/86400)
}
