package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Verdict says how much a finding matters.
type Verdict string

// Unchecked is for what could not be tried from here.
const (
	Sound     Verdict = "ok"
	Unchecked Verdict = "unchecked"
	Warning   Verdict = "warning"
	Failure   Verdict = "failure"
)

// Finding is one thing that doctor saw. Fix is empty if there is nothing to do.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix"`
}

// Diagnosis is what doctor found.
type Diagnosis struct {
	Findings []Finding `json:"findings"`
	Warnings int       `json:"warnings"`
	Failures int       `json:"failures"`
}

// Print writes the findings.
func (d *Diagnosis) Print(w io.Writer, f Format) error {
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	switch f {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(d)
	case CSV:
		fmt.Fprintln(out, "check,verdict,detail,fix")
		for _, f := range d.Findings {
			fmt.Fprintf(out, "%s,%s,%s,%s\n", f.Check, f.Verdict, appendCSV(nil, f.Detail), appendCSV(nil, f.Fix))
		}
	case Table:
		for _, f := range d.Findings {
			verdict := string(f.Verdict)
			if f.Fix != "" && f.Verdict != Unchecked {
				verdict = strings.ToUpper(verdict)
			}
			fmt.Fprintf(out, "%-9s  %-12s  %s\n", verdict, f.Check, escape(f.Detail))
			if f.Fix != "" {
				fmt.Fprintf(out, "%23s  %s\n", "fix:", escape(f.Fix))
			}
		}
		fmt.Fprintf(out, "(%s, %s)\n", plural(int64(d.Failures), "failure"), plural(int64(d.Warnings), "warning"))
	default:
		return unknownFormat(f)
	}
	return out.Flush()
}

// ByteSize spells a size as status does.
func ByteSize(n int64) string { return byteSize(n) }
