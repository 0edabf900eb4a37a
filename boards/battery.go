// Package boards reads a gateway's battery, CPU and memory. An unknown level is a
// normal reading, and is never reported as 0%. A read may wait on a slow bus,
// so keep it off the path of messages. The package is not offered as an API.
package boards

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/crocoedge/crocoedge/boards/internal/curve"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// giveUpAfter is how long past its time limit a driver gets to say what went wrong.
const giveUpAfter = time.Second

// driver reads a source once, and returns when its context ends if it can.
type driver interface {
	Read(context.Context) (powerpolicy.Reading, error)
}

// Battery is a source of power readings.
type Battery struct {
	// driver is nil for a source that is not polled.
	driver  driver
	gauge   *curve.Gauge
	timeout time.Duration
	// needsLevel is set for a source that is known to have a battery.
	needsLevel bool
	busy       atomic.Bool
}

// Polled is false for none, and for an MQTT topic.
func (b *Battery) Polled() bool { return b.driver != nil }

// Read returns within power.timeout and a second, even if the driver is stuck in the kernel. One read runs at a time.
func (b *Battery) Read(ctx context.Context) (powerpolicy.Reading, error) {
	if !b.Polled() {
		return powerpolicy.Reading{}, nil
	}
	if !b.busy.CompareAndSwap(false, true) {
		return powerpolicy.Reading{}, errors.New("the power source has still not answered an earlier read")
	}
	late := fmt.Errorf("no answer in %v, which is power.timeout", b.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, late)
	defer cancel()
	done := make(chan Outcome, 1)
	go func() {
		reading, err := b.read(ctx)
		if err != nil && errors.Is(context.Cause(ctx), late) {
			err = fmt.Errorf("%w: %w", late, err)
		}
		b.busy.Store(false)
		done <- Outcome{reading, err}
	}()
	select {
	case o := <-done:
		return o.Reading, o.Err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.Reading, o.Err
	case <-time.After(giveUpAfter):
		return powerpolicy.Reading{}, fmt.Errorf("the power source: %w", context.Cause(ctx))
	}
}

func (b *Battery) read(ctx context.Context) (powerpolicy.Reading, error) {
	r, err := b.driver.Read(ctx)
	if err == nil {
		// The wall clock counts a suspend, and the gauge starts afresh if it steps.
		r, err = b.gauge.Estimate(r, time.Duration(time.Now().UnixNano()))
	}
	if err == nil && b.needsLevel && r.Percent == nil && (r.External == nil || !*r.External) {
		if err = errors.New("the power source gives no level"); r.Volts != nil {
			err = fmt.Errorf("%w, only %.2f V; set power.chemistry and power.cells for an estimate", err, *r.Volts)
		}
	}
	if err != nil {
		return powerpolicy.Reading{}, err
	}
	return r, nil
}

// Outcome is what a Read returned.
type Outcome struct {
	Reading powerpolicy.Reading
	Err     error
}

// Start begins a Read, and returns where its outcome will be.
func (b *Battery) Start(ctx context.Context) <-chan Outcome {
	done := make(chan Outcome, 1)
	go func() {
		reading, err := b.Read(ctx)
		done <- Outcome{reading, err}
	}()
	return done
}
