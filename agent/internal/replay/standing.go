package replay

import (
	"errors"
	"io"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

// Follower takes a standing query's results as the driver's clock moves.
type Follower struct {
	*core.Standing
	// Err is what ended it, if that was a failure.
	Err error
}

// Follow starts an INTERMITTENT statement, and passes each result to take, until that fails.
func (d *Driver) Follow(statement sql.Statement, take func(*report.Result) error) (*Follower, error) {
	standing, err := d.Core.Stand(core.Watch{Statement: statement})
	if err != nil {
		return nil, err
	}
	f := &Follower{Standing: standing}
	var hear func(*report.Result, error)
	hear = func(result *report.Result, err error) {
		if err == nil {
			err = take(result)
		}
		if err == nil {
			f.Next(hear)
		} else if f.Close(); !errors.Is(err, io.EOF) {
			f.Err = err
		}
	}
	f.Next(hear)
	return f, nil
}
