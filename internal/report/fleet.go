package report

import (
	"fmt"
	"time"
)

// Fleet is the gateway's place in a tree of gateways.
type Fleet struct {
	// Parent is empty at the root.
	Parent string `json:"parent"`
	// Refused says, by the id of each view of the parent's that this gateway does not keep, why not.
	Refused map[string]string `json:"refused,omitempty"`
	// Tables names, for each view that merges the states of children, the table that holds them.
	Tables   map[string]string `json:"tables,omitempty"`
	Children []Child           `json:"children"`
	// LastError is why a message of another gateway was last refused.
	LastError string `json:"last_error"`
}

// Child is one store that reports to this gateway, or a gateway that should.
type Child struct {
	Gateway string `json:"gateway"`
	Store   string `json:"store"`
	// State is ok, missing, stale, incomplete or replaced.
	State     string     `json:"state"`
	LastHeard *time.Time `json:"last_heard"`
	// Lacks says, by view, why the child's states are not all here.
	Lacks map[string]string `json:"lacks,omitempty"`
}

func (p page) fleet(f *Fleet) {
	if f == nil {
		return
	}
	var rows [][]any
	for _, child := range f.Children {
		var lacks []string
		for view, cause := range sorted(child.Lacks) {
			lacks = append(lacks, view+": "+cause)
		}
		rows = append(rows, []any{child.Gateway, child.Store, child.State, p.ago(child.LastHeard), join(lacks...)})
	}
	p.section("Children", rows, "gateway", "store", "state", "last heard", "lacks")
	if f.Parent != "" || f.LastError != "" {
		fmt.Fprintln(p.out)
		p.field("Fleet", either(f.Parent != "", "a child of "+f.Parent, "the root"))
	}
	for _, cause := range sorted(f.Refused) {
		p.note("refused", cause)
	}
	p.note("error", f.LastError)
}
