package publish

import (
	"maps"
	"slices"

	"github.com/crocoedge/crocoedge/internal/row"
)

// TakeGroups is Take for a view with one row for each key. It returns the rows whose keys have gone, and the new rows.
func (c *Changes) TakeGroups() (gone, come [][]row.Value) {
	stored, replaced := slices.Sorted(maps.Keys(c.weights)), map[string]bool{}
	for _, wanted := range []bool{true, false} {
		for _, form := range stored {
			if (c.weights[form] > 0) != wanted {
				continue
			}
			if next := c.describe(form, ""); wanted {
				come, replaced[next.key] = append(come, next.values), true
			} else if !replaced[next.key] {
				gone = append(gone, next.values)
			}
		}
	}
	c.Discard()
	return gone, come
}
