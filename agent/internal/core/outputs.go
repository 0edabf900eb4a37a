package core

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/agent/internal/alert"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/order"
	"github.com/crocoedge/crocoedge/internal/report"
)

const (
	localOutput = config.LocalOutput
	// replayOutput takes a replay's publications, which need ids but must never reach a broker.
	replayOutput = "_replay"
	// changesSuffix names the queue in which an output's view changes wait.
	changesSuffix = "/changes"
	outputPrefix  = "output/"
)

type outputs struct {
	// all has local first, and also those that the settings no longer have.
	all []*Output
	// retained is in the order in which it was last set.
	retained  []retainedMessage
	version   uint64
	reminders []*reminders
	// stateTopic and healthTopic are the agent's own, which no stream takes.
	stateTopic, healthTopic string
	// prune says that the next commit makes space in the outbox free to take back.
	prune bool
}

type retainedMessage struct {
	deltastore.Outgoing
	version uint64
}

// Output is one destination's place in the outbox. Its alerts and its view changes wait in a queue
// each, so that the changes can be dropped first, and leave merged in the order of their numbers.
type Output struct {
	core *Core
	key  string
	// settings is nil for local, and for an output that is not configured.
	settings        *config.Output
	alerts, changes lane
	// problem is why nothing can be delivered now, and refusal why a message was last given up.
	problem, refusal string
	refused          int64
	// lagged says that messages have waited while it was down, and so may lie in files of their own.
	changed, lagged bool
	retainedSent    uint64
	demand          demand
}

// lane is one of an output's queues in the store.
type lane struct {
	queue string
	// bytes is an estimate, which takes the messages that leave to be of the mean size.
	bytes   int64
	dropped int64
}

func (c *Core) openOutputs() error {
	own := "crocoedge/" + alert.TopicLevel(c.env.Config.Gateway)
	c.outputs.stateTopic, c.outputs.healthTopic = own+"/state", own+"/health"
	c.Output(localOutput)
	for i := range c.env.Config.Outputs {
		settings := &c.env.Config.Outputs[i]
		c.Output(settings.Name).settings = settings
	}
	for _, queue := range c.store.Outputs() {
		if queue != replayOutput && c.store.OutboxLen(queue) > 0 {
			c.Output(strings.TrimSuffix(queue, changesSuffix))
		}
	}
	for _, o := range c.outputs.all {
		if o.orphaned() && c.env.Role == Live {
			c.env.Log.Warn("messages wait for an output that is not configured", "output", o.key, "pending", o.Pending())
		}
	}
	return nil
}

// Output returns the output of that name.
func (c *Core) Output(name string) *Output {
	key := config.OutputKey(name)
	for _, o := range c.outputs.all {
		if o.key == key {
			return o
		}
	}
	o := &Output{core: c, key: key, alerts: lane{queue: key}, changes: lane{queue: key + changesSuffix}}
	o.load()
	c.outputs.all = append(c.outputs.all, o)
	return o
}

func (o *Output) orphaned() bool { return o.settings == nil && o.key != localOutput }

// StateTopic is where the agent retains whether it is online.
func (c *Core) StateTopic() string { return c.outputs.stateTopic }

func (c *Core) isOwnTopic(topic string) bool {
	return topic == c.outputs.stateTopic || topic == c.outputs.healthTopic
}

// enqueue puts a message in the outbox of each output, or of local if there are none. It leaves
// once it is committed with the rows that caused it. An id made of store.NextSeq serves them all.
func (c *Core) enqueue(via []string, m deltastore.Outgoing, wall int64) {
	c.enqueueIn(func(o *Output) *lane { return &o.alerts }, via, m, wall)
}

// enqueueChange is enqueue for a message that is the first to go from a backlog that has grown too large.
func (c *Core) enqueueChange(via []string, m deltastore.Outgoing, wall int64) {
	c.enqueueIn(func(o *Output) *lane { return &o.changes }, via, m, wall)
}

func (c *Core) enqueueIn(laneOf func(*Output) *lane, via []string, m deltastore.Outgoing, wall int64) {
	if c.env.Published != nil {
		c.store.Enqueue(replayOutput, m)
		c.env.Published(m, wall)
		return
	}
	for _, name := range orLocal(via) {
		o := c.Output(name)
		l := laneOf(o)
		c.store.Enqueue(l.queue, m)
		l.bytes, o.changed = l.bytes+sizeOf(m), true
	}
	c.CommitWithin(0)
}

func orLocal(via []string) []string {
	if len(via) == 0 {
		return []string{localOutput}
	}
	return via
}

func sizeOf(m deltastore.Outgoing) int64 { return int64(len(m.Topic) + len(m.Payload)) }

func (c *Core) forgetReplayed() {
	if c.env.Published != nil && c.store.OutboxLen(replayOutput) > 0 {
		c.store.Delivered(replayOutput, c.store.NextSeq()-1)
	}
}

// setRetained replaces the value that brokers retain at a topic. It is not kept in the outbox: each
// broker gets the latest when it is connected anyway, and again after a reconnection.
func (c *Core) setRetained(topic string, payload []byte) {
	out := &c.outputs
	if i := slices.IndexFunc(out.retained, func(m retainedMessage) bool { return m.Topic == topic }); i >= 0 {
		if bytes.Equal(out.retained[i].Payload, payload) {
			return
		}
		out.retained = slices.Delete(out.retained, i, i+1)
	}
	m := deltastore.Outgoing{Topic: topic, Payload: bytes.Clone(payload), Retain: true}
	out.version++
	out.retained = append(out.retained, retainedMessage{m, out.version})
	if c.env.Published != nil {
		c.env.Published(m, c.now.Wall)
	}
}

// Reconnected says that the output's broker may have forgotten what it retained.
func (o *Output) Reconnected() { o.retainedSent = 0 }

// SendRetained offers each retained message that the output lacks to send, until it returns false.
func (o *Output) SendRetained(send func(deltastore.Outgoing) bool) {
	if o.retainedSent == o.core.outputs.version {
		return
	}
	for _, m := range o.core.outputs.retained {
		if m.version > o.retainedSent {
			if (o.publishesState() || !o.core.isOwnTopic(m.Topic)) && !send(m.Outgoing) {
				return
			}
			o.retainedSent = m.version
		}
	}
}

func (o *Output) publishesState() bool {
	if o.settings != nil {
		return o.settings.PublishState
	}
	return o.core.env.Config.MQTT.PublishState
}

// Pending counts the messages that wait, committed or not.
func (o *Output) Pending() int64 {
	return o.core.store.OutboxLen(o.alerts.queue) + o.core.store.OutboxLen(o.changes.queue)
}

// Waiting returns the committed messages that follow sequence number after, in order.
func (o *Output) Waiting(after uint64, limit int) []deltastore.Outgoing {
	var waiting []deltastore.Outgoing
	for _, queue := range [...]string{o.alerts.queue, o.changes.queue} {
		if o.core.store.OutboxLen(queue) == 0 {
			continue
		}
		more, err := o.core.store.Outbox(queue, after, limit)
		if err != nil {
			// Delivering the other queue's messages would pass over these for good.
			o.core.warn("the outbox cannot be read", o.key, func() []any { return []any{"output", o.key, "cause", err} })
			return nil
		}
		waiting = append(waiting, more...)
	}
	order.Sort(waiting, func(a, b deltastore.Outgoing) int { return cmp.Compare(a.Seq, b.Seq) })
	return waiting[:min(len(waiting), limit)]
}

// Delivered says that the destination has every message up to a sequence number.
func (o *Output) Delivered(through uint64) {
	o.remove(&o.alerts, through)
	o.remove(&o.changes, through)
	o.demand.recovered()
	o.core.commitSoon()
}

// remove takes messages off a lane, and returns how many.
func (o *Output) remove(l *lane, through uint64) int64 {
	store := o.core.store
	before := store.OutboxLen(l.queue)
	if before == 0 {
		return 0
	}
	store.Delivered(l.queue, through)
	left := store.OutboxLen(l.queue)
	l.bytes, o.changed = int64(float64(l.bytes)*float64(left)/float64(before)), true
	return before - left
}

// SetProblem says why nothing can be delivered, or with nil that all is well.
func (o *Output) SetProblem(err error) {
	if o.problem = ""; err != nil {
		o.problem = err.Error()
	}
}

// Spent counts bytes on the wire against upstream.budget, which never holds an output back.
func (o *Output) Spent(wireBytes int64) { o.core.spendBytes(wireBytes) }

// Outbox is Waiting for the local broker.
func (c *Core) Outbox(after uint64, limit int) []deltastore.Outgoing {
	return c.outputs.all[0].Waiting(after, limit)
}

// Delivered is Delivered for the local broker.
func (c *Core) Delivered(through uint64) { c.outputs.all[0].Delivered(through) }

func (c *Core) outputStatus() map[string]report.OutputStatus {
	all := map[string]report.OutputStatus{}
	for _, o := range c.outputs.all {
		name, status := o.key, report.OutputStatus{
			Pending: o.Pending(), LastError: o.trouble(), Refused: o.refused, LastRefusal: o.refusal,
			DroppedAlerts: o.alerts.dropped, DroppedChanges: o.changes.dropped,
		}
		if o.settings != nil {
			name, status.URL = o.settings.Name, hostOnly(o.settings.URL)
		}
		all[name] = status
	}
	return all
}

// trouble says why the output is down, or is empty.
func (o *Output) trouble() string {
	switch err := o.core.intake.brokerErr; {
	case o.key == localOutput && err != nil:
		return err.Error()
	case o.orphaned():
		return "not configured: set outputs." + o.key + ".url to deliver what waits"
	}
	return o.problem
}

// hostOnly leaves out all of a URL that can be a secret, as a webhook's path often is.
func hostOnly(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}
