package device

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fxamacker/cbor/v2"
)

const (
	publishTimeout = time.Minute
	firstPause     = 200 * time.Millisecond
	longestPause   = 30 * time.Second
)

// run sends what is due, one message at a time, and otherwise sleeps until something will be.
func (d *Device) run(ctx context.Context) {
	defer close(d.stopped)
	for pause := firstPause; ctx.Err() == nil; {
		b, deadline := d.advance()
		if b == nil {
			sleep(ctx, deadline, d.wake)
			continue
		}
		if err := d.send(ctx, b); err == nil {
			pause = firstPause
		} else if ctx.Err() == nil {
			d.config.OnError(fmt.Errorf("device: block %d will be sent again: %w", b.seq, err))
			// The random part keeps a fleet from retrying in step.
			sleep(ctx, time.Now().Add(pause/2+rand.N(pause/2)), nil)
			pause = min(2*pause, longestPause)
		}
	}
}

// advance does what the time calls for. It returns a block to send, or else the next deadline, if any.
func (d *Device) advance() (b *block, deadline time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !time.Now().Before(d.sealAt) {
		d.seal(false)
	}
	deadline = d.releaseHeld()
	if d.encoder.Len() > 0 && (deadline.IsZero() || d.sealAt.Before(deadline)) {
		deadline = d.sealAt
	}
	if b = d.outbox.next(); b == nil && d.idle != nil {
		close(d.idle)
		d.idle = nil
	}
	return b, deadline
}

func (d *Device) send(ctx context.Context, b *block) error {
	d.mu.Lock()
	payload, whole := b.summary, b.due
	if whole {
		payload = b.whole
	}
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if err := d.transport.Publish(ctx, d.config.Topic, payload); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.outbox.sent(b, whole)
	return nil
}

// sleep returns at the deadline, unless that is zero, or when woken or cancelled.
func sleep(ctx context.Context, deadline time.Time, wake <-chan struct{}) {
	var timeUp <-chan time.Time
	if !deadline.IsZero() {
		timeUp = time.After(time.Until(deadline))
	}
	select {
	case <-timeUp:
	case <-wake:
	case <-ctx.Done():
	}
}

// pulled answers a pull. One for another boot, or for a block that has gone, needs no answer.
func (d *Device) pulled(payload []byte) {
	var pull struct {
		_         struct{} `cbor:",toarray"`
		Boot, Seq uint64
	}
	if err := cbor.Unmarshal(payload, &pull); err != nil {
		d.config.OnError(fmt.Errorf("device: a pull is not [boot, seq]: %w", err))
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if pull.Boot == d.boot {
		d.outbox.pull(pull.Seq)
		d.nudge()
	}
}
