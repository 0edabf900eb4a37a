package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"time"

	"github.com/crocoedge/crocoedge/internal/capture"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	usualThinning     = 30 * time.Minute
	usualMessageBytes = 70
	maxArrivals       = 2_000_000
	maxCaptureBytes   = 64 << 20
)

var errTooMany = fmt.Errorf("even thinned, the year has over %d messages; raise --thin, or use fewer devices", maxArrivals)

// arrival is one message that the core gets.
type arrival struct {
	at      time.Duration
	topic   string
	payload []byte
}

// workload is a year of messages. The core gets few of them, each of which stands for scale real ones.
type workload struct {
	about    string
	arrivals []arrival
	// rate is the real messages in a second. They come at the times in rhythm, in each period.
	rate, scale float64
	rhythm      []time.Duration
	period      time.Duration
	firings     []firing
}

// thinningFor keeps thinned devices from seeming silent.
func thinningFor(schema *catalog.Catalog) time.Duration {
	thin := usualThinning
	for _, a := range schema.Alerts {
		if a.SilentFor > 0 {
			thin = min(thin, max(time.Second, (a.SilentFor*4/5).Truncate(time.Second)))
		}
	}
	return thin
}

func (w *workload) finish() {
	order.Stable(w.arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	w.rate = float64(len(w.rhythm)) / w.period.Seconds()
	w.scale = max(1, w.rate*year.Seconds()/float64(len(w.arrivals)))
}

// firstAt returns the index of the first arrival at or after a time.
func firstAt(arrivals []arrival, t time.Duration) int {
	return sort.Search(len(arrivals), func(i int) bool { return arrivals[i].at >= t })
}

// repeated plays a capture again and again, and keeps each topic's first message in each thinning step.
func repeated(reader *capture.Reader, name string, m *model, schema *catalog.Catalog, warn func(string)) (*workload, error) {
	all, err := readCapture(reader, name, schema, warn)
	if err != nil {
		return nil, err
	}
	span := all[len(all)-1].at
	if span < time.Second {
		return nil, fmt.Errorf("%s: the messages that the schema reads span less than a second, which gives no rate; record for longer", name)
	}
	w := &workload{period: span + span/time.Duration(len(all)-1)}
	w.about = fmt.Sprintf("%s (%d messages in %s), repeated", name, len(all), spell(span.Round(time.Second)))
	var topics [][]arrival
	places, bytes := map[string]int{}, 0
	for _, a := range all {
		if _, known := places[a.topic]; !known {
			places[a.topic], topics = len(topics), append(topics, nil)
		}
		topics[places[a.topic]] = append(topics[places[a.topic]], a)
		// A PUBLISH at QoS 1 has 6 bytes besides its topic and payload.
		w.rhythm, bytes = append(w.rhythm, a.at), bytes+6+len(a.topic)+len(a.payload)
	}
	if m.messageBytes < 0 {
		m.messageBytes = float64(bytes / len(all))
	}
	for _, own := range topics {
		for t := time.Duration(0); ; {
			i, start := firstAt(own, t%w.period), t-t%w.period
			if i == len(own) {
				i, start = 0, start+w.period
			}
			a := own[i]
			if a.at += start; a.at >= year {
				break
			}
			if w.arrivals = append(w.arrivals, a); len(w.arrivals) > maxArrivals {
				return nil, errTooMany
			}
			t = a.at - a.at%m.thin + m.thin
		}
	}
	w.finish()
	// The payloads' own times and keys repeat, so arrival stands in for them.
	for _, s := range schema.Streams {
		s.Payload.MaxAge, s.Payload.RejectBadTime, s.Unique = 1, false, nil
	}
	return w, nil
}

// readCapture returns the messages that the schema reads, in order, with times that count from the first.
func readCapture(reader *capture.Reader, name string, schema *catalog.Catalog, warn func(string)) (all []arrival, _ error) {
	var first int64
	var skipped error
	for bytes, bad := 0, 0; ; {
		m, err := reader.Next()
		if _, isLine := errors.AsType[*capture.LineError](err); isLine {
			skipped, bad = cmp.Or(skipped, err), bad+1
			continue
		} else if errors.Is(err, io.EOF) {
			if len(all) == 0 {
				return nil, cmp.Or(skipped, fmt.Errorf("%s has no message on a topic that the schema reads", name))
			}
			if bad > 0 {
				warn(fmt.Sprintf("skipped %d lines of the capture; the first: %v", bad, skipped))
			}
			return all, nil
		} else if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(schema.Streams, func(s *catalog.Stream) bool { return s.Topic != "" && mqtt.Match(s.Topic, m.Topic) }) &&
			!slices.ContainsFunc(schema.Tables, func(t *catalog.Table) bool { return t.Topic != "" && mqtt.Match(t.Topic, m.Topic) }) {
			continue
		}
		if bytes += 64 + len(m.Topic) + len(m.Payload); bytes > maxCaptureBytes {
			return nil, fmt.Errorf("%s has over %d MiB of messages; cut it to a typical day or week", name, maxCaptureBytes>>20)
		}
		var latest time.Duration
		if len(all) == 0 {
			first = m.Arrival
		} else {
			latest = all[len(all)-1].at
		}
		if m.Arrival-first < year.Microseconds() {
			all = append(all, arrival{max(latest, time.Duration(max(0, m.Arrival-first))*time.Microsecond), m.Topic, slices.Clone(m.Payload)})
		}
	}
}

// scalePending makes PENDING > n hold at the same times as it would without thinning.
func scalePending(r *catalog.Refresh, scale float64) {
	if r == nil {
		return
	}
	r.Rows = int64(float64(r.Rows) / scale)
	for _, part := range r.Parts {
		scalePending(part, scale)
	}
}
