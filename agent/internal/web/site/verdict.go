package site

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/report"
)

const maxConcerns = 12

// concern is something that an operator should know of. Trouble means that readings or alerts are not getting through, or soon may not.
type concern struct {
	Trouble bool   `json:"trouble"`
	Text    string `json:"text"`
}

type concernList []concern

// add notes nothing without a cause.
func (l *concernList) add(trouble bool, what, cause string) {
	if cause != "" && len(*l) < maxConcerns {
		*l = append(*l, concern{trouble, what + cause})
	}
}

func when(condition bool, cause string) string {
	if condition {
		return cause
	}
	return ""
}

func names[V any](of map[string]V) []string { return slices.Sorted(maps.Keys(of)) }

// concerns lists the worst first. Waiting for power, as views and uploads are meant to, is none.
func concerns(o *report.Overview) []concern {
	list := concernList{}
	list.addTroubles(o)
	list.addWarnings(o)
	return list
}

func (l *concernList) addTroubles(o *report.Overview) {
	s := o.Status
	l.add(true, "nothing is being recorded: ", o.NotRecording)
	l.add(true, "", when(s.Broker.Overloaded, "messages come faster than they are stored, so their senders are slowed"))
	l.add(true, "", when(s.Store.State == "disk_full", "the disk is full, and the agent works in its reserve"))
	l.add(true, "", when(s.Store.State == "over_budget", "views, tables and waiting messages do not fit in store.max_size"))
	l.add(true, "the store fails: ", when(!strings.HasSuffix(o.NotRecording, s.Store.LastError), s.Store.LastError))
	l.add(true, "", when(s.Power.Tier == "critical", "the battery is critical"+level(s.Power)+", and only recording and alerts go on"))
	for _, name := range names(s.Outputs) {
		out := s.Outputs[name]
		l.add(true, fmt.Sprintf("messages wait for output %s: ", name), when(out.Pending > 0 && out.URL != "", out.LastError))
	}
	for _, name := range names(s.Streams) {
		stream := s.Streams[name]
		l.add(true, "", when(stream.Messages > 0 && stream.Rejected == stream.Messages, "stream "+name+" has rejected every message"))
	}
}

func (l *concernList) addWarnings(o *report.Overview) {
	s := o.Status
	switch firing := names(o.Firing); len(firing) {
	case 0:
	case 1, 2, 3:
		l.add(false, "firing: ", strings.Join(firing, ", "))
	default:
		l.add(false, "firing: ", fmt.Sprintf("%s and %d more", strings.Join(firing[:2], ", "), len(firing)-2))
	}
	l.add(false, "uploads fail: ", s.Upstream.LastError)
	l.add(false, "the power source cannot be read: ", s.Power.LastError)
	l.add(false, "", when(s.Power.Tier == "low" && s.Power.LastError == "", "the battery is low"+level(s.Power)+", so most views wait"))
	if s.Reload != nil {
		l.add(false, "the last reload failed: ", s.Reload.LastError)
		l.add(false, "a restart is needed for ", strings.Join(s.Reload.NeedsRestart, ", "))
	}
	l.add(false, "the clock is ", o.ClockFault)
	if lost := s.Store.Lost; len(lost) > 0 {
		l.add(false, "data has been lost: ", lost[len(lost)-1])
	}
	l.add(false, "memory: ", s.Memory.LastError)
	for _, name := range names(s.Outputs) {
		out := s.Outputs[name]
		l.add(false, "output "+name+": ", when(out.Pending == 0 && out.URL != "", out.LastError))
	}
	for _, name := range names(s.Alerts) {
		l.add(false, "alert "+name+": ", s.Alerts[name].LastError)
	}
	for _, name := range names(s.Tables) {
		l.add(false, "table "+name+": ", s.Tables[name].LastError)
	}
	for _, name := range names(s.Views) {
		l.add(false, "view "+name+": ", s.Views[name].LastError)
	}
	for _, name := range names(s.Power.Hooks) {
		l.add(false, "hooks."+name+": ", s.Power.Hooks[name].LastError)
	}
	if s.Fleet != nil {
		for _, child := range s.Fleet.Children {
			l.add(false, "child "+child.Gateway+" is ", when(child.State != "ok" && child.State != "replaced", child.State))
		}
	}
}

func level(p report.Power) string {
	if p.Percent == nil {
		return ""
	}
	return fmt.Sprintf(" at %d%%", int(*p.Percent))
}
