package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/replay"
	"github.com/crocoedge/crocoedge/boards"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/capture"
	"github.com/crocoedge/crocoedge/internal/clock"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Capture is recorded traffic to replay, and what to do on the way.
type Capture struct {
	// Input is JSON Lines as `mosquitto_sub -F %j` prints them. Errors call it Name.
	Input io.Reader
	Name  string
	// Published, if set, receives what would have been published, as a capture.
	Published io.Writer
	// Query, if set, is a script to run at the end. An INTERMITTENT statement in it stands from the start, on the capture's clock.
	Query string
	// Each, if set, takes each result as it is made, in place of Replayed.Results.
	Each func(*Result) error
	// Progress, if set, is told now and then how many messages have been read.
	Progress func(messages int64)
}

// Replayed is the outcome of a replay.
type Replayed struct {
	Messages int64
	// BadLines counts lines of the capture that were skipped. The first few are logged.
	BadLines int64
	Results  []*Result
	Status   *Status
}

// Replay runs a capture through an agent on the capture's own clock, as fast as it
// can, and then syncs. Without a data directory in o, the store is temporary.
// Once messages have been read, their outcome is returned even with an error.
func Replay(ctx context.Context, o Options, in Capture) (outcome *Replayed, err error) {
	s, err := loadWithoutLogins(o)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.checkUpstream(), s.loadSchema()); err != nil {
		return nil, err
	}
	storage := deltastore.Options{Create: true}
	// The default file names the live agent's store, which a replay must not write to unasked.
	if s.config.Data == "" || (o.ConfigFile == "" && s.config.FromDefaultFile("data")) {
		if s.config.Data, err = os.MkdirTemp("", "crocoedge-replay-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(s.config.Data)
		storage.NoSync = true
	}
	feed, err := replay.NewFeed(capture.NewReader(in.Input, in.Name, int(s.config.MQTT.MaxMessageSize)), s.log)
	if err != nil {
		return nil, err
	}
	if !s.config.IsSet("power.source") {
		s.config.Power.Source, s.battery = "none", &boards.Battery{}
	}
	givePower := s.onlyReading(ctx)
	published := newPublications(in.Published)
	start := clock.Time{Wall: feed.Start(time.Now().UnixMicro()), Trusted: true}
	c, store, err := s.openCore(core.Env{Role: core.Replay, Temporary: storage.NoSync, Published: published.add, CPUTime: boards.CPUTime}, storage, start)
	if err != nil {
		return nil, err
	}
	defer func() {
		if !storage.NoSync {
			err = errors.Join(err, c.Close())
		} else {
			c.Stop()
		}
		err = errors.Join(err, published.flush(), store.Close())
	}()
	s.logWarnings()
	driver := replay.NewDriver(c, start)
	givePower(c)
	outcome = &Replayed{}
	err = s.runReplay(ctx, driver, feed, in, outcome)
	outcome.Messages, outcome.BadLines, outcome.Status = feed.Messages, feed.BadLines, c.Status()
	return outcome, err
}

func (s *setup) runReplay(ctx context.Context, driver *replay.Driver, feed *replay.Feed, in Capture, outcome *Replayed) error {
	statements := sql.Split(sql.Source{Name: "--query", Text: in.Query})
	take := in.Each
	if take == nil {
		take = func(r *Result) error { outcome.Results = append(outcome.Results, r); return nil }
	}
	for _, statement := range statements {
		// A typing error should not cost a whole replay.
		if _, err := sql.Prepare(s.catalog, statement, driver.Now().Wall); err != nil {
			return err
		}
	}
	if err := play(ctx, driver, feed, in.Progress, statements, take); err != nil {
		return err
	}
	if s.config.Upstream.URL != "" {
		if !driver.Core.Allows(powerpolicy.Upload) {
			s.log.Warn("nothing is synced, as the power tier allows no upload")
		} else if err := driver.SyncWithinBudget(ctx); err != nil {
			return fmt.Errorf("sync: %w", err)
		}
	}
	for _, statement := range slices.DeleteFunc(statements, sql.IsIntermittent) {
		answer, err := driver.Query(ctx, statement, core.ByTier)
		if err == nil && answer != nil {
			err = take(newResult(answer, driver.Now().Wall))
		}
		if err != nil {
			return err
		}
	}
	return driver.Core.Commit()
}

// play feeds the capture while the INTERMITTENT statements stand, and ends those with it.
func play(ctx context.Context, driver *replay.Driver, feed *replay.Feed, progress func(int64), statements []sql.Statement, take func(*Result) error) error {
	var followers []*replay.Follower
	for _, statement := range statements {
		if !sql.IsIntermittent(statement) {
			continue
		}
		number := 0
		follower, err := driver.Follow(statement, func(answer *report.Result) error {
			number++
			return take(&Result{answer: answer, now: driver.Now().Wall, number: number})
		})
		if err != nil {
			return err
		}
		followers = append(followers, follower)
	}
	if err := driver.Play(ctx, feed, progress); err != nil || followers == nil {
		return err
	}
	for _, follower := range followers {
		follower.Finish()
	}
	err := driver.Finish(ctx)
	for _, follower := range followers {
		err = errors.Join(err, follower.Err)
	}
	return err
}

// publications writes a replay's alerts as a capture, and keeps the first error for the end.
type publications struct {
	out *capture.Writer
	err error
}

func newPublications(to io.Writer) *publications {
	if to == nil {
		to = io.Discard
	}
	return &publications{out: capture.NewWriter(to)}
}

func (p *publications) add(m deltastore.Outgoing, wall int64) {
	if p.err == nil {
		p.err = p.out.Write(capture.Message{Arrival: wall, Topic: m.Topic, Payload: m.Payload, Retain: m.Retain})
	}
}

func (p *publications) flush() error { return errors.Join(p.err, p.out.Flush()) }
