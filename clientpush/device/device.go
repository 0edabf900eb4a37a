// Package device sends a sensor's readings to a crocoedge gateway as blocks.
//
// A reading that Add accepts is never dropped while the program runs: its block
// is sent again, byte for byte, until the broker acknowledges it, and the gateway
// ignores repeats. Readings are kept in memory only, so call Close before the
// program ends or the machine is suspended.
package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
)

// Transport is a connection to an MQTT broker. Package pahotransport has one.
type Transport interface {
	// Publish sends a message at QoS 1, not retained, and returns once the broker has acknowledged it.
	Publish(ctx context.Context, topic string, payload []byte) error
	// Subscribe passes a topic's messages to handle from now on, also after a
	// reconnection. handle does not wait for the network, nor keep payload.
	Subscribe(ctx context.Context, topic string, handle func(payload []byte)) error
}

// Config says what a Device sends, and when. Only Topic and Fields are needed.
type Config struct {
	// Topic is where blocks are published. No other device may use it.
	Topic string
	// Fields names the values of a reading, as in clientpush.NewEncoder.
	Fields []string
	// Streams names the gateway's streams whose hints are followed. A reading outside
	// a hinted range is sent at once, and so is the first one back inside.
	Streams []string

	// A block is sent when it has Rows readings (default 100), when it could pass
	// BlockBytes (default 128 KiB), or when its first reading is Age old (default a minute).
	Rows, BlockBytes int
	Age              time.Duration

	// Hold, unless 0, makes the device send summaries only. It sends the readings when
	// the gateway pulls them, when nine tenths of Hold have passed, or when memory is short.
	Hold time.Duration
	// MemoryBytes (default 1 MiB) bounds the blocks that are held or wait to be sent,
	// give or take one block. Three quarters of it may be held.
	MemoryBytes int

	// OnError, if set, is told of failures that the device gets over by itself: a
	// publication that it will retry, or a pull or hint that it cannot read. It must not block.
	OnError func(error)
}

var (
	// ErrBacklog is returned by Add while unsent blocks fill Config.MemoryBytes.
	ErrBacklog = errors.New("device: memory is full of blocks that the broker has not taken")
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("device: closed")
)

// Device gathers readings and sends them in the background. It is safe for concurrent use.
type Device struct {
	config    Config
	transport Transport
	boot      uint64
	// wake tells the sender that there may be work, and stopped that it has ended.
	wake, stopped chan struct{}
	stop          context.CancelFunc

	mu      sync.Mutex
	closed  bool
	encoder *clientpush.Encoder
	// sealAt is when the block being gathered is old enough to send.
	sealAt time.Time
	hints  hints
	outbox outbox
	// idle, if not nil, is closed when nothing waits to be sent.
	idle chan struct{}
}

// New subscribes to the device's pulls and hints, and starts it. ctx covers only that.
func New(ctx context.Context, t Transport, c Config) (*Device, error) {
	if err := c.complete(); err != nil {
		return nil, err
	}
	d := &Device{config: c, transport: t, boot: rand.Uint64(), wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	var err error
	if d.encoder, err = clientpush.NewEncoder(d.boot, c.Fields...); err != nil {
		return nil, err
	}
	d.encoder.MaxBytes, d.hints = c.BlockBytes, newHints(c.Fields)
	if err := d.subscribe(ctx); err != nil {
		return nil, fmt.Errorf("device: subscribing: %w", err)
	}
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	go d.run(ctx)
	return d, nil
}

func (c *Config) complete() error {
	for _, name := range append([]string{c.Topic}, c.Streams...) {
		if name == "" || strings.ContainsAny(name, "+#\x00") {
			return fmt.Errorf("device: a topic or stream must not be empty or hold + or #, as %q does", name)
		}
	}
	if min(c.Rows, c.BlockBytes, c.MemoryBytes) < 0 || min(c.Age, c.Hold) < 0 {
		return errors.New("device: a size or a time in the Config is negative")
	}
	c.Rows, c.BlockBytes = cmp.Or(c.Rows, 100), cmp.Or(c.BlockBytes, 128<<10)
	c.Age, c.MemoryBytes = cmp.Or(c.Age, time.Minute), cmp.Or(c.MemoryBytes, 1<<20)
	if c.OnError == nil {
		c.OnError = func(error) {}
	}
	return nil
}

func (d *Device) subscribe(ctx context.Context) error {
	for _, stream := range d.config.Streams {
		if err := d.transport.Subscribe(ctx, "crocoedge/hints/"+stream, func(payload []byte) { d.hinted(stream, payload) }); err != nil {
			return err
		}
	}
	if d.config.Hold == 0 {
		return nil
	}
	return d.transport.Subscribe(ctx, "crocoedge/pull/"+d.config.Topic, d.pulled)
}

// Add adds a reading, with one value for each field, as clientpush.Encoder.Add
// takes them. It never waits for the network. After an error nothing has been added.
func (d *Device) Add(values ...any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed:
		return ErrClosed
	case d.outbox.bytes >= d.config.MemoryBytes:
		return ErrBacklog
	}
	err := d.encoder.Add(values...)
	if errors.Is(err, clientpush.ErrFull) {
		d.seal(false)
		err = d.encoder.Add(values...)
	}
	if err != nil {
		return err
	}
	if urgent := d.hints.observe(values); urgent || d.encoder.Len() >= d.config.Rows {
		d.seal(urgent)
	} else if d.encoder.Len() == 1 {
		d.sealAt = time.Now().Add(d.config.Age)
		d.nudge()
	}
	return nil
}

// Flush ends the block being gathered, and waits until the broker has all that is
// due. Readings that are held stay held. If ctx ends first, sending goes on.
func (d *Device) Flush(ctx context.Context) error {
	d.mu.Lock()
	d.seal(false)
	if d.outbox.next() == nil {
		d.mu.Unlock()
		return nil
	}
	if d.idle == nil {
		d.idle = make(chan struct{})
	}
	idle := d.idle
	d.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-d.stopped:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close sends every reading, held or not, and stops the device. If ctx ends first,
// the error says how many may be lost. The Transport is left open.
func (d *Device) Close(ctx context.Context) error {
	d.mu.Lock()
	d.closed = true
	d.seal(true)
	d.outbox.release(0, time.Now())
	d.nudge()
	d.mu.Unlock()
	err := d.Flush(ctx)
	d.stop()
	<-d.stopped
	if unsent := d.Pending(); unsent > 0 {
		return fmt.Errorf("device: %d readings may not have been delivered: %w", unsent, err)
	}
	return nil
}

// Pending counts the readings that the broker has not acknowledged, held ones included.
func (d *Device) Pending() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.encoder.Len() + d.outbox.rows
}

// seal moves the readings gathered so far to the outbox. An urgent block is never held.
func (d *Device) seal(urgent bool) {
	b := &block{seq: d.encoder.Seq, rows: d.encoder.Len(), due: urgent || d.config.Hold == 0}
	if b.rows == 0 {
		return
	}
	b.whole, b.releaseAt = d.encoder.Flush(), time.Now().Add(d.config.Hold-d.config.Hold/10)
	if !b.due {
		b.summary, _ = clientpush.SummaryOnly(b.whole, d.config.Hold) // It fails only for a malformed block.
	}
	d.hints.startBlock()
	d.outbox.add(b)
	d.releaseHeld()
	d.nudge()
}

func (d *Device) releaseHeld() (next time.Time) {
	return d.outbox.release(d.config.MemoryBytes/4*3, time.Now())
}

func (d *Device) nudge() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}
