// Package curve estimates a battery's charge from its voltage.
package curve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/internal/order"
)

type point struct{ volts, percent float64 }

// Curve is one cell's resting voltage against its charge, both rising.
type Curve []point

// tenths makes a curve of a pack's voltages at 0%, 10% and so on.
func tenths(cells float64, volts ...float64) (c Curve) {
	for i, v := range volts {
		c = append(c, point{v / cells, float64(10 * i)})
	}
	return c
}

// Of returns a chemistry's typical curve at 25 °C.
func Of(chemistry string) (Curve, error) {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(chemistry)) {
	case "liion", "lithiumion", "lipo":
		return tenths(1, 3.30, 3.68, 3.73, 3.76, 3.79, 3.82, 3.87, 3.93, 4.00, 4.08, 4.20), nil
	case "lifepo4", "lfp":
		return tenths(4, 10.00, 12.50, 12.90, 13.00, 13.05, 13.10, 13.15, 13.20, 13.30, 13.40, 13.60), nil
	case "leadacid":
		return tenths(6, 11.35, 11.51, 11.66, 11.81, 11.96, 12.10, 12.24, 12.37, 12.50, 12.62, 12.73), nil
	}
	return nil, fmt.Errorf("unknown chemistry %.40q; use li-ion, lifepo4 or lead-acid, or give power.curve", chemistry)
}

// Parse reads points written VOLTS=PERCENT, in any order. An item may hold several, with commas between.
func Parse(items []string) (c Curve, err error) {
	for item := range strings.SplitSeq(strings.Join(items, ","), ",") {
		left, right, _ := strings.Cut(strings.Replace(item, ":", "=", 1), "=")
		volts, voltsErr := text.Number(strings.TrimRight(left, " vV"))
		percent, percentErr := text.Percent(right)
		if voltsErr != nil || percentErr != nil || *volts <= 0 {
			return nil, fmt.Errorf(`%.40q is not a point of a curve; write VOLTS=PERCENT, such as "3.7=40"`, item)
		}
		c = append(c, point{*volts, *percent})
	}
	order.Sort(c, func(a, b point) int { return cmp.Compare(a.volts, b.volts) })
	if len(c) < 2 {
		return nil, errors.New("a curve needs two points or more")
	}
	for i, p := range c[1:] {
		if p.volts == c[i].volts || p.percent < c[i].percent {
			return nil, fmt.Errorf("the curve must rise, but has %v V at %v%% and %v V at %v%%", c[i].volts, c[i].percent, p.volts, p.percent)
		}
	}
	return c, nil
}

func (c Curve) percent(volts float64) float64 {
	switch i := slices.IndexFunc(c, func(p point) bool { return p.volts >= volts }); i {
	case -1:
		return c[len(c)-1].percent
	case 0:
		return c[0].percent
	default:
		low, high := c[i-1], c[i]
		return low.percent + (high.percent-low.percent)*(volts-low.volts)/(high.volts-low.volts)
	}
}
