package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const hoursInYear = daysInYear * 24

// Sun is the sunlight of each hour from 1 January on, in W/m². A year has no leap day.
type Sun struct {
	Name  string
	Watts []float64
	// Notes say what was done to a file's values.
	Notes []string
}

// syntheticSun is a level surface at 48° north, under clouds that come in spells of days.
func syntheticSun(seed uint64) *Sun {
	const latitude, tilt = 48 * math.Pi / 180, 23.44 * math.Pi / 180
	sun := &Sun{Name: "a made-up year at 48° north", Watts: make([]float64, hoursInYear)}
	random, weather := rand.New(rand.NewPCG(seed, 1)), 0.0
	for d := range daysInYear {
		season := -math.Cos(2 * math.Pi * float64(d+10) / daysInYear)
		weather = 0.65*weather + 0.76*random.NormFloat64()
		clearness := max(0.1, min(0.75, 0.42+0.08*season+0.17*weather))
		for h := range 24 {
			height := math.Sin(latitude)*math.Sin(tilt*season) + math.Cos(latitude)*math.Cos(tilt*season)*math.Cos((float64(h)-11.5)*math.Pi/12)
			sun.Watts[24*d+h] = max(0, 1361*height*clearness)
		}
	}
	return sun
}

// firstDayOf counts the days before a month, which runs from 1 to 13.
func firstDayOf(month int) int {
	return int(time.Date(2026, time.Month(month), 1, 0, 0, 0, 0, time.UTC).Sub(newYear) / day)
}

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func (s *Sun) sunniestMonth() int {
	var means []float64
	for month := 1; month <= 12; month++ {
		hours := s.Watts[24*firstDayOf(month) : 24*firstDayOf(month+1)]
		means = append(means, sum(hours)/float64(len(hours)))
	}
	return 1 + slices.Index(means, slices.Max(means))
}

// from returns a year that starts on a day and wraps round, so that its winter is in one piece.
func (s *Sun) from(firstDay int) []float64 {
	return slices.Concat(s.Watts[24*firstDay:], s.Watts[:24*firstDay])
}
