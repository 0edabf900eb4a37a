package powerpolicy

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
)

const (
	// longestGap is the longest time without a reading over which a change of level is still spread.
	longestGap = 6 * time.Hour
	// leastSlots must have been seen, and the level must rise by leastRise in a day, for a harvest to count as learned.
	leastSlots, leastRise = 36, 3
	// At fullPercent the charger turns the sun away, so the level says nothing of the harvest.
	fullPercent = 99
	// A change outside these points in a slot is a swapped battery or a gauge that has reset.
	steepestFall, steepestRise = -15, 40
	// dullMemory and fitMemory are the weights that one slot leaves to those before it.
	dullMemory, fitMemory = 0.9, 0.995
)

// Harvest learns how the battery's level moves at each time of day. Its zero value knows nothing.
type Harvest struct {
	// net is the points gained in each slot, half from the last day and half from those before. It is valid where seen is 1.
	net, seen [Slots]float64
	// got and due are the harvest of recent slots, and what was expected of them.
	got, due float64
	// The open slot was entered at since, in seconds, at a level, if open is 1.
	open, since, level float64
	// watts sums the slot's measurements.
	watts, samples float64
	fit            fit
}

// fit is a least-squares line from measured watts to points gained. It stands in for the battery's capacity.
type fit struct{ n, x, y, xx, xy, yy float64 }

func (f *fit) add(x, y float64) {
	const m = fitMemory
	*f = fit{m*f.n + 1, m*f.x + x, m*f.y + y, m*f.xx + x*x, m*f.xy + x*y, m*f.yy + y*y}
}

// at reports false until the watts explain at least half of how the level moves.
func (f *fit) at(x float64) (float64, bool) {
	xx, xy, yy := f.n*f.xx-f.x*f.x, f.n*f.xy-f.x*f.y, f.n*f.yy-f.y*f.y
	if f.n < Slots/2 || xx <= 1e-6*f.n*f.xx || xy <= 0 || 2*xy*xy < xx*yy {
		return 0, false
	}
	return f.y/f.n + xy/xx*(x-f.x/f.n), true
}

func slotOf(at time.Duration) int { return int((at/SlotLength%Slots + Slots) % Slots) }

// Hear takes a reading at a time on any clock that keeps its place in the day. It reports whether a new slot has begun.
func (h *Harvest) Hear(at time.Duration, r Reading) bool {
	if r.Percent == nil || r.Unconfirmed {
		return false
	}
	since := time.Duration(h.since) * time.Second
	unbroken := h.open == 1 && at >= since && at-since <= longestGap
	turned := !unbroken || at/SlotLength > since/SlotLength && at-since >= SlotLength/3
	if turned && unbroken {
		h.closeSlots(since, at, *r.Percent)
	}
	if turned {
		h.open, h.since, h.level, h.watts, h.samples = 1, float64(at/time.Second), *r.Percent, 0, 0
	}
	// The panel's watts come first, as they go on when the battery is full.
	for _, watts := range [...]*float64{r.PanelWatts, r.BatteryWatts} {
		if watts != nil {
			h.watts, h.samples = h.watts+*watts, h.samples+1
			break
		}
	}
	return turned
}

func (h *Harvest) closeSlots(from, to time.Duration, percent float64) {
	gain := (percent - h.level) * float64(SlotLength) / float64(to-from)
	if gain < steepestFall || gain > steepestRise {
		return
	}
	full := percent >= fullPercent
	if h.samples > 0 {
		if !full {
			h.fit.add(h.watts/h.samples, gain)
		}
		if measured, known := h.fit.at(h.watts / h.samples); known {
			gain = measured
		}
	}
	use := h.use()
	for at := from; at/SlotLength < to/SlotLength; at += SlotLength {
		i := slotOf(at)
		h.got, h.due = dullMemory*h.got, dullMemory*h.due
		switch {
		case h.seen[i] == 0:
			h.net[i], h.seen[i] = gain, 1
		case full && gain < h.net[i] && gain >= 0:
		default:
			h.got, h.due = h.got+gain+use, h.due+h.net[i]+use
			h.net[i] = (h.net[i] + gain) / 2
		}
	}
}

// use is what a dark slot takes: the mean loss of the worst third of the day.
func (h *Harvest) use() (points float64) {
	sorted := h.net
	slices.Sort(sorted[:])
	for _, net := range sorted[:Slots/3] {
		points -= net / (Slots / 3)
	}
	return max(0, points)
}

// Forecast returns the 24 hours from a time, scaled down after dull slots. It reports false if no harvest is known.
func (h *Harvest) Forecast(at time.Duration) (f Forecast, learned bool) {
	f.Use = h.use()
	var seen, rise, greatestRise, peak float64
	for i := range 2 * Slots {
		rise = max(0, rise+h.net[i%Slots])
		seen, greatestRise, peak = seen+h.seen[i%Slots]/2, max(greatestRise, rise), max(peak, h.net[i%Slots]+f.Use)
	}
	if seen < leastSlots || greatestRise < leastRise {
		return Forecast{}, false
	}
	// Adding the peak lets the scale return to 1 in the dark, when there is nothing to compare.
	scale := max(0, min(1, (h.got+peak)/(max(0, h.due)+peak)))
	for i := range f.Harvest {
		slot := (slotOf(at) + i) % Slots
		if f.Harvest[i] = h.seen[slot] * (h.net[slot] + f.Use); f.Harvest[i] > 0 {
			f.Harvest[i] *= scale
		}
	}
	return f, true
}

func (h *Harvest) fields() []*float64 {
	fields := []*float64{&h.got, &h.due, &h.open, &h.since, &h.level, &h.watts, &h.samples, &h.fit.n, &h.fit.x, &h.fit.y, &h.fit.xx, &h.fit.xy, &h.fit.yy}
	for i := range Slots {
		fields = append(fields, &h.net[i], &h.seen[i])
	}
	return fields
}

const harvestVersion = 1

// Append adds the stored form, which docs/storage.md describes.
func (h *Harvest) Append(to []byte) []byte {
	to = append(to, harvestVersion)
	for _, field := range h.fields() {
		to = binary.LittleEndian.AppendUint64(to, math.Float64bits(*field))
	}
	return to
}

// ParseHarvest is the inverse of Append.
func ParseHarvest(stored []byte) (*Harvest, error) {
	h := new(Harvest)
	fields := h.fields()
	if len(stored) != 1+8*len(fields) || stored[0] != harvestVersion {
		return nil, errors.New("it has another version or length")
	}
	for i, field := range fields {
		if *field = math.Float64frombits(binary.LittleEndian.Uint64(stored[1+8*i:])); math.IsNaN(*field) || math.IsInf(*field, 0) {
			return nil, errors.New("it holds a value that is no number")
		}
	}
	return h, nil
}
