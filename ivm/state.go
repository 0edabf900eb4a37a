package ivm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/sql/plan"
	"github.com/crocoedge/crocoedge/ivm/internal/operator"
	"github.com/crocoedge/crocoedge/ivm/internal/rewrite"
	"github.com/crocoedge/crocoedge/ivm/internal/saved"
)

// Saved state, in the frames of package saved:
//
//	version | fingerprint | failed rows | each stateful operator, inputs first
const stateVersion = 1

// Fingerprint identifies what a view's saved state depends on. It ignores the
// names of result columns, and input columns that the plan does not read.
// It is that of the rewritten plan, so a release with a better plan rebuilds the view.
func Fingerprint(root plan.Node) string { return fingerprint(rewrite.View(root)) }

func fingerprint(rewritten plan.Node) string {
	text, columns := operator.Describe(rewritten)
	sum := sha256.Sum256([]byte(text + " -> " + strings.Join(columns, ",")))
	return hex.EncodeToString(sum[:16])
}

// Save writes the view's state.
func (v *View) Save(w io.Writer) error {
	to := saved.NewWriter(w)
	to.Int(stateVersion)
	to.Text(fingerprint(v.root))
	if attempt(&v.err, func() { v.graph.Save(to) }); v.err != nil {
		return v.err
	}
	return to.Close()
}

// Load replaces the view's state with what Save wrote, and reads no further.
// After an error the view is as it was.
func (v *View) Load(r io.Reader) error {
	from := saved.NewReader(r)
	if version := from.Int(); from.Err() == nil && version != stateVersion {
		return cmp.Or(newer.Check("view state", version, stateVersion),
			fmt.Errorf("the view's state has format version %d, and this release reads version %d", version, stateVersion))
	}
	if was := from.Text(); from.Err() == nil && was != fingerprint(v.root) {
		return errors.New("the view's state was saved for another query")
	}
	graph, err := v.newGraph()
	if err != nil {
		return err
	}
	graph.Load(from)
	if err := from.Close(); err != nil {
		return fmt.Errorf("read the view's state: %w", err)
	}
	v.graph = graph
	return nil
}
