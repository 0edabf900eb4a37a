package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/backfill"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

type (
	// ImportFile is CSV or JSON Lines, perhaps gzipped.
	ImportFile = backfill.File
	// ImportOptions are the flags of `crocoedge import`, which docs/import.md describes.
	ImportOptions = backfill.Options
	// Imported accounts for one file's rows.
	Imported = backfill.Outcome
)

// Import backfills a stream, and fires no alerts. If it returns no outcomes, it has stored nothing.
// After an error or the end of ctx, the same call goes on where it stopped.
func (c *Client) Import(ctx context.Context, stream string, files []ImportFile, o ImportOptions) ([]Imported, error) {
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	if o.Progress == nil {
		o.Progress = func(string, string, float64) {}
	}
	def, err := c.streamNamed(ctx, stream)
	if err != nil {
		return nil, err
	}
	importer, err := backfill.New(def, o, time.Now().UnixMicro(), c.service.Backfill)
	if err != nil {
		return nil, invalidError{err}
	}
	before, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	outcomes, err := importer.Run(ctx, files)
	warnOfAge(def, outcomes, o.Warn)
	if after, failure := c.Status(context.WithoutCancel(ctx)); failure == nil && fmt.Sprint(after.Store.Lost) != fmt.Sprint(before.Store.Lost) {
		o.Warn("rows have left the store during the import, as they do when it reaches store.max_size; status lists them under lost")
	}
	return outcomes, err
}

func (c *Client) streamNamed(ctx context.Context, name string) (*catalog.Stream, error) {
	shown, err := c.service.Query(ctx, sql.Statement{File: "import", Text: "SHOW CREATE " + syntax.QuoteName(name), Line: 1, Column: 1}, 0)
	if IsInvalid(err) {
		return nil, invalidError{fmt.Errorf("the schema has no stream named %q; crocoedge query \"SHOW TABLES\" lists what it has", name)}
	} else if err != nil {
		return nil, err
	}
	schema, err := sql.Load([]sql.Source{{Name: name, Text: shown.Rows.Cols[0].Value(0).S}})
	if err != nil || len(schema.Streams) != 1 || !strings.EqualFold(schema.Streams[0].Name, name) {
		return nil, invalidError{fmt.Errorf("%s is not a stream of yours, and only those can be backfilled; a table reads a file WITH (file = '…')", name)}
	}
	return schema.Streams[0], nil
}

// warnOfAge says what the stream's options will do to old rows.
func warnOfAge(def *catalog.Stream, outcomes []Imported, warn func(string)) {
	for _, o := range outcomes {
		if def.Retention > 0 && time.Since(o.First) > def.Retention {
			warn(fmt.Sprintf("%s: rows before %s are past the stream's retention; views and upstream get them, and then they leave the gateway",
				o.File, time.Now().Add(-def.Retention).UTC().Format(time.DateOnly)))
		}
	}
	if def.Lateness != plan.NoLimit && len(outcomes) > 0 {
		warn(fmt.Sprintf("the stream has a lateness of %s: a view that relies on it leaves out rows that are further behind the newest, and status counts them as late_rows",
			time.Duration(def.Lateness/row.Second)*time.Second))
	}
}
