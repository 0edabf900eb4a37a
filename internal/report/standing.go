package report

import "strings"

// Standing is an INTERMITTENT statement or a subscription that is open.
type Standing struct {
	Statement    string `json:"statement"`
	Results      int64  `json:"results"`
	StateBytes   int64  `json:"state_bytes"`
	SpilledBytes int64  `json:"spilled_bytes"`
}

func (p page) standing(all []Standing) {
	for _, s := range all {
		p.field("Standing", strings.Join(strings.Fields(s.Statement), " "), plural(s.Results, "result"), byteSize(s.StateBytes))
	}
}
