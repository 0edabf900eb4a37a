package core

import (
	"errors"
	"fmt"
	"iter"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/sync/spool"
)

const (
	// A piece is meant to be this large, and is at most twice that, so that a put that is cut off wastes little.
	largestPiece, smallestPiece = 512 << 10, 4 << 10
	// guessedRowBytes sizes a backlog's first piece. Each one after is sized by the last.
	guessedRowBytes = 4
)

var errEnough = errors.New("no more rows are wanted")

// backlog is the rows of a source, up to a log position, that no upstream file has yet.
type backlog struct {
	source *source
	head   uint64
	atHead sourceCounts
	// positions is the length of the next piece, or 0 before the first.
	positions float64
	done      bool
}

// backlogsOf covers every row so far.
func (c *Core) backlogsOf(sources []*source) (backlogs []*backlog, err error) {
	for _, s := range sources {
		if s.unexported() {
			// Only committed rows may leave: after a crash the others come again, at new positions.
			if len(backlogs) == 0 {
				err = c.Commit()
			}
			backlogs = append(backlogs, &backlog{source: s, head: c.store.Head(), atHead: s.counts})
		}
	}
	return backlogs, err
}

// pieceBytes is small under a small budget, so that rows go as it accrues.
func (c *Core) pieceBytes(unmetered bool) int64 {
	largest := min(largestPiece, c.storage.space.scale/32) // A piece waits in the store.
	if b := c.budgetNow(); b != nil && !unmetered {
		return min(max(b.share(viewReserve), smallestPiece), largest)
	}
	return largest
}

// exportPiece turns the oldest rows of a backlog into files of about target bytes in all, and returns their size.
func (c *Core) exportPiece(j *job, b *backlog, target int64) (bytes int64, err error) {
	s, n := b.source, &b.source.counts
	if s.isTable() {
		b.done = true
		return 0, c.exportTable(j, s)
	}
	err = s.eachSpan(uint64(n.exportedThrough), b.head, func(v *version, from, end uint64) error {
		rowsLeft := max(1, b.atHead.rows-n.exportedRows)
		if b.positions == 0 {
			b.positions = float64(b.head-from) * float64(target) / guessedRowBytes / float64(rowsLeft)
		}
		to, size, err := c.stagePiece(j, b, v, from, end, target)
		if err != nil {
			return err
		}
		// Until the backlog is done, these only tell how much is left, which must not be nothing.
		rows := min(size.Rows, rowsLeft-1)
		n.exportedBytes += int64(float64(b.atHead.bytes-n.exportedBytes) * float64(rows) / float64(rowsLeft))
		n.exportedThrough, n.exportedRows = max(n.exportedThrough, int64(to)), n.exportedRows+rows
		if bytes += size.Bytes; to < b.head {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return bytes, nil
	} else if err != nil {
		return bytes, fmt.Errorf("write out stream %s: %w", s.def.Name, err)
	}
	n.exportedRows, n.exportedBytes, b.done = max(n.exportedRows, b.atHead.rows), max(n.exportedBytes, b.atHead.bytes), true
	return bytes, nil
}

// stagePiece stages a version's rows from a position on, and returns how far it got.
func (c *Core) stagePiece(j *job, b *backlog, v *version, from, end uint64, target int64) (uint64, spool.Size, error) {
	s := b.source
	columns, remember := c.upstreamColumns(s.def.Name, v.def.Columns)
	for {
		piece := spool.Piece{From: from, To: end, Tag: c.scatter(), MaxBytes: 2 * target}
		// A short rest joins the piece, to save a small file.
		if float64(end-from) > 1.5*b.positions {
			piece.To = from + max(1, uint64(b.positions))
		}
		positions := float64(piece.To - from)
		if positions == 1 {
			piece.MaxBytes = 0
		}
		size, err := c.spool.StageStream(s.def.Name, columns, v.def.TimeColumn, piece, c.rowsBetween(j, s, v, from, piece.To))
		if errors.Is(err, spool.ErrTooLarge) {
			b.positions = positions / 3
			continue
		}
		if err == nil && size.Rows > 0 {
			remember()
		}
		b.positions = positions * min(8, float64(target)/float64(max(1, size.Bytes)))
		return piece.To, size, err
	}
}

// rowsBetween reads every column of one version's rows.
func (c *Core) rowsBetween(j *job, s *source, v *version, from, to uint64) iter.Seq2[*row.Batch, error] {
	return func(yield func(*row.Batch, error) bool) {
		err := c.wholeReader(s, v).read(j, from, to, func(b *row.Batch) error {
			if !yield(b, nil) {
				return errEnough
			}
			return j.err()
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

// upstreamThrough returns a log position before which upstream has every row of a stream:
// sent, not merely staged. The rows after it are needed to write a damaged file again.
func (c *Core) upstreamThrough(s *source) uint64 {
	through := uint64(s.counts.exportedThrough)
	if s.def.Sync && s.counts.rows <= s.counts.exportedRows {
		through = c.store.Committed()
	}
	if from, found := c.spool.Unsent(s.def.Name); found {
		return min(through, from)
	}
	return through
}
