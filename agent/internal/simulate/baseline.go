package simulate

import (
	"sort"
	"time"
)

// baseline is an agent with no policy: it does the same whatever the battery says, so its draw is even and it needs no core.
type baseline struct {
	name  string
	watts load
	// wakeUps and bytes are for each second.
	wakeUps, bytes float64
	// uploadEvery and refreshEvery are 0 for at once.
	uploadEvery, refreshEvery time.Duration
}

// eager folds each reading into every view and forwards it at once, over a connection that it keeps alive.
func (s *simulation) eager() baseline {
	m, w := s.model, s.work
	r, joules := radio{model: m}, 0.0
	for i, at := range w.rhythm {
		next := w.period + w.rhythm[0]
		if i+1 < len(w.rhythm) {
			next = w.rhythm[i+1]
		}
		joules += r.use(at, m.messageBytes+m.packetBytes)
		for ping := at + m.keepAlive; ping < next; ping += m.keepAlive {
			joules += r.use(ping, m.packetBytes)
		}
	}
	// The last tail may reach into the next period, whose first use then pays less.
	if overlap := r.awakeUntil - (w.period + w.rhythm[0]); overlap > 0 {
		joules, r.wakeUps = joules-m.wakeJoules*float64(overlap)/float64(m.tail), r.wakeUps-1
	}
	perSecond := m.tries() / w.period.Seconds()
	b := baseline{name: "eager", wakeUps: r.wakeUps * perSecond, bytes: r.bytes * perSecond}
	// Retries cannot keep the radio more than always awake.
	radioWatts := min(joules*perSecond, m.wakeJoules/m.tail.Seconds()+m.sendJoules(b.bytes))
	views := float64(len(s.Catalog.Views))
	b.watts = load{m.idleWatts, m.cpuJoules(w.rate, m.messageCPU) + m.cpuJoules(w.rate*views, m.rowCPU+m.refreshCPU), radioWatts, m.modemIdleWatts}
	return b
}

// batcher refreshes and uploads everything once an hour, alerts included, and leaves the modem on.
func (s *simulation) batcher() baseline {
	m, w, hour := s.model, s.work, time.Hour.Seconds()
	views := float64(len(s.Catalog.Views))
	files := views + float64(len(s.Catalog.Streams))
	bytes := m.connectionBytes + files*m.fileBytes + w.rate*hour*m.rowBytes
	cpu := m.cpuJoules(w.rate, m.messageCPU) + m.cpuJoules(w.rate*views, m.rowCPU) + (m.cpuJoules(views, m.refreshCPU)+m.cpuJoules(files, m.fileCPU))/hour
	return baseline{
		name: "hourly batcher", uploadEvery: time.Hour, refreshEvery: time.Hour,
		wakeUps: m.tries() / hour, bytes: (bytes + (m.tries()-1)*m.connectionBytes) / hour,
		watts: load{m.idleWatts, cpu, (m.tries()*m.wakeJoules + m.sendJoules(bytes)) / hour, m.modemIdleWatts},
	}
}

// stretch is a part of the year.
type stretch struct{ from, until time.Duration }

var wholeYear = stretch{0, year}

// live takes a baseline through the year.
func (b baseline) live(m *model, sun []float64, w *workload) *Outcome {
	s := newSite(m, sun, 0)
	var lit []stretch
	views, upstream := newAge(0), newAge(0)
	for s.now < year {
		from := s.now
		views.refreshed(from, from)
		upstream.refreshed(from, from)
		s.run(year, b.watts)
		lit = append(lit, stretch{from, s.now})
		views.keptFresh(s.now, b.refreshEvery)
		upstream.keptFresh(s.now, max(b.uploadEvery, seconds(1/w.rate)))
		s.recharge(year)
		s.owed = m.bootJoules().plus(m.attachJoules(), 1)
	}
	awake := (year - s.darkFor).Seconds()
	o := &Outcome{Agent: b.name, RadioWakeUps: b.wakeUps * awake, Bytes: b.bytes * awake, ViewStaleness: views.spread(year), UpstreamStaleness: upstream.spread(year)}
	nextLit := func(t time.Duration) time.Duration {
		if i := sort.Search(len(lit), func(i int) bool { return lit[i].until > t }); i < len(lit) {
			return max(t, lit[i].from)
		}
		return year
	}
	deaf := s.darkFor
	if m.heldDark {
		deaf = 0
	}
	o.tally(s, w, deaf, func(f firing) (time.Duration, bool) {
		noticed := nextLit(f.from)
		sent := noticed
		if b.uploadEvery > 0 {
			sent = nextLit(noticed + b.uploadEvery - noticed%b.uploadEvery)
		}
		return sent, sent < year && (noticed <= f.until || m.heldDark)
	})
	return o
}

func (m *model) bootJoules() load {
	return load{board: (m.loadedWatts - m.idleWatts) * m.boot.Seconds()}
}

func (m *model) attachJoules() load { return load{radio: m.modemBusyWatts * m.attach.Seconds()} }
