package demo

import (
	"fmt"
	"math"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
)

const (
	// dayLength is one turn of the simulated battery, from full to nearly flat and back.
	dayLength = 40 * time.Second
	// blockReadings is how many readings the cellar's logger sends at a time.
	blockReadings = 8
	// faultEvery is how often the attic's sensor sends something that cannot be read.
	faultEvery = 7 * time.Second
)

// batteryPercent is the simulated charge at a time since the start.
func batteryPercent(elapsed time.Duration) float64 {
	return math.Round(50 + 46*math.Cos(2*math.Pi*elapsed.Seconds()/dayLength.Seconds()))
}

type message struct {
	topic   string
	payload []byte
}

// site is three simulated rooms: two that send JSON, and a cellar whose logger sends blocks. A fourth has a broken sensor.
type site struct {
	cellar *clientpush.Encoder
	faults int
}

var brokenPayloads = []string{`{"temp":18.`, `ERR sensor not found`}

func newSite(now time.Time) (*site, error) {
	cellar, err := clientpush.NewEncoder(uint64(now.Unix()), "ts", "temp")
	return &site{cellar: cellar}, err
}

func (s *site) measure(now time.Time, elapsed time.Duration) ([]message, error) {
	wave := func(mean, swing, seconds float64) float64 {
		return math.Round(10*(mean+swing*math.Sin(2*math.Pi*elapsed.Seconds()/seconds))) / 10
	}
	reading := func(room string, temp float64) message {
		return message{"sensors/" + room + "/env", fmt.Appendf(nil, `{"ts":%d,"temp":%g}`, now.UnixMilli(), temp)}
	}
	messages := []message{reading("kitchen", wave(21, 0.6, 31)), reading("greenhouse", wave(27, 5, 26))}
	if elapsed >= time.Duration(s.faults)*faultEvery {
		messages = append(messages, message{"sensors/attic/env", []byte(brokenPayloads[s.faults%len(brokenPayloads)])})
		s.faults++
	}
	if err := s.cellar.Add(now, wave(9, 0.3, 13)); err != nil || s.cellar.Len() < blockReadings {
		return messages, err
	}
	return append(messages, message{"sensors/cellar/env", s.cellar.Flush()}), nil
}
