package embedded

import (
	"bytes"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/crocoedge/crocoedge/mqtt/internal/inbox"
)

// sessionLife is how long a persistent session outlives its client, at most.
const sessionLife = 7 * 24 * time.Hour

// hooks are mochi's calls to the broker.
type hooks struct {
	mochi.HookBase
	broker *Broker
}

func (h *hooks) ID() string { return "crocoedge" }

func (h *hooks) Provides(event byte) bool {
	return bytes.IndexByte([]byte{
		mochi.OnConnectAuthenticate, mochi.OnACLCheck, mochi.OnSessionEstablish, mochi.OnSessionEstablished,
		mochi.OnDisconnect, mochi.OnSubscribe, mochi.OnWillSent, mochi.OnPublishDropped,
	}, event) >= 0
}

func (h *hooks) OnConnectAuthenticate(cl *mochi.Client, pk packets.Packet) bool {
	opts := &h.broker.opts
	if cl.ID == mochi.InlineClientId {
		return false // it would take over the session that our own publications use
	}
	if opts.Users == nil || opts.AllowAnonymous && len(pk.Connect.Username) == 0 {
		return true
	}
	return opts.Users.Allow(string(pk.Connect.Username), string(pk.Connect.Password))
}

func (h *hooks) OnACLCheck(*mochi.Client, string, bool) bool { return true }

func (h *hooks) OnSessionEstablish(cl *mochi.Client, pk packets.Packet) {
	b := h.broker
	// A delayed will needs mochi's event loop.
	cl.Properties.Will.WillDelayInterval = 0
	// mochi never regains the quota of a message that it held back for a client's Receive Maximum,
	// and so stops sending to that client for good.
	cl.Properties.Props.ReceiveMaximum = 0
	cl.State.Inflight.ResetSendQuota(0)

	b.sweep()
	if old, ok := b.server.Clients.Get(cl.ID); ok {
		b.expire(old, time.Now())
	}
	if pk.Connect.Clean {
		b.forget(cl.ID)
	}
}

func (h *hooks) OnSessionEstablished(cl *mochi.Client, _ packets.Packet) {
	if d, ok := cl.Net.Conn.(*device); ok {
		d.client = cl
	}
}

func (h *hooks) OnDisconnect(cl *mochi.Client, _ error, sessionEnds bool) {
	if sessionEnds && !cl.IsTakenOver() {
		h.broker.forget(cl.ID)
	}
}

func (h *hooks) OnSubscribe(cl *mochi.Client, pk packets.Packet) packets.Packet {
	// Without Receive Maximum (see above), QoS 2 deliveries would overrun an MQTT 5 client.
	for i := range pk.Filters {
		if cl.Properties.ProtocolVersion == 5 {
			pk.Filters[i].Qos = min(pk.Filters[i].Qos, 1)
		}
	}
	h.broker.subscribers.Store(true)
	h.broker.sweep()
	return pk
}

func (h *hooks) OnWillSent(_ *mochi.Client, pk packets.Packet) {
	b := h.broker
	if !b.wants(pk.TopicName) || !b.inbox.WaitRoom() {
		return
	}
	m := inbox.Message{Topic: pk.TopicName, Payload: pk.Payload, QoS: pk.FixedHeader.Qos}
	if len(m.Payload) > b.opts.MaxMessageBytes {
		m.Payload, m.Oversize = nil, len(m.Payload)
	}
	b.inbox.Put(m)
	b.inbox.Signal()
}

func (h *hooks) OnPublishDropped(cl *mochi.Client, _ packets.Packet) {
	h.broker.log.Warn("the embedded broker dropped a message for a slow subscriber", "client", cl.ID)
}

func (b *Broker) forget(clientID string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.unreleased, clientID)
}

// sweep drops expired sessions and retained messages, at most once a second.
func (b *Broker) sweep() {
	now := time.Now()
	b.mu.Lock()
	recent := now.Sub(b.swept) < time.Second
	if !recent {
		b.swept = now
	}
	b.mu.Unlock()
	if recent {
		return
	}
	for _, cl := range b.server.Clients.GetAll() {
		b.expire(cl, now)
	}
	for name, pk := range b.server.Topics.Retained.GetAll() {
		if pk.Expiry > 0 && pk.Expiry < now.Unix() {
			b.server.Topics.RetainMessage(packets.Packet{TopicName: name}) // an empty payload deletes
		}
	}
}

// expire drops what has expired of an absent client's session.
func (b *Broker) expire(cl *mochi.Client, now time.Time) {
	if cl.StopTime() == 0 {
		return
	}
	life := sessionLife
	if cl.Properties.ProtocolVersion == 5 {
		life = min(life, time.Duration(cl.Properties.Props.SessionExpiryInterval)*time.Second)
	}
	if now.Unix()-cl.StopTime() <= int64(life/time.Second) {
		cl.ClearExpiredInflights(now.Unix(), 0)
		return
	}
	cl.ClearInflights()
	if current, _ := b.server.Clients.Get(cl.ID); current != cl {
		return // it has just come back
	}
	b.server.UnsubscribeClient(cl)
	b.server.Clients.Delete(cl.ID)
	b.forget(cl.ID)
}
