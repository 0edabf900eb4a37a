package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
)

// maxFindings bounds each list of a Repair.
const maxFindings = 1000

// Repair is the outcome of verifying a store.
type Repair struct {
	// DryRun means that nothing was changed.
	DryRun bool `json:"dry_run"`
	// Files and Bytes are how much was read.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Damaged names the files that were damaged or missing, within the data directory.
	Damaged []string `json:"damaged"`
	// Lost says what went with them.
	Lost []string `json:"lost"`
	// AllLost is store.lost of the status, which has earlier findings too.
	AllLost []string `json:"all_lost"`
}

// Add notes a file and a loss, each unless it is empty or known. A nil Repair takes nothing.
func (r *Repair) Add(file, lost string) {
	add := func(list []string, text string) []string {
		if text == "" || len(list) == maxFindings || slices.Contains(list, text) {
			return list
		}
		return append(list, text)
	}
	if r != nil {
		r.Damaged, r.Lost = add(r.Damaged, file), add(r.Lost, lost)
	}
}

// Sound reports whether no damage was found.
func (r *Repair) Sound() bool { return len(r.Damaged)+len(r.Lost) == 0 }

// Print writes the outcome.
func (r *Repair) Print(w io.Writer, f Format) error {
	shown := *r
	shown.Damaged, shown.Lost, shown.AllLost = append([]string{}, r.Damaged...), append([]string{}, r.Lost...), append([]string{}, r.AllLost...)
	return printRecord(w, f, shown, r.printPage)
}

func (r *Repair) printPage(out *bufio.Writer) {
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintln(out, title)
		}
		for _, line := range lines {
			fmt.Fprintln(out, " ", escape(line))
		}
	}
	fmt.Fprintf(out, "Verified %s, %s.\n", plural(r.Files, "file"), byteSize(r.Bytes))
	list("Damaged or missing:", r.Damaged)
	list("Lost:", r.Lost)
	switch {
	case r.Sound():
		fmt.Fprintln(out, "No damage was found.")
		list("Lost earlier:", r.AllLost)
	case r.DryRun:
		fmt.Fprintln(out, "Nothing was changed. Without --dry-run, what is intact is kept and the rest set aside.")
	case len(r.Lost) == 0:
		fmt.Fprintln(out, "The store is repaired, and nothing was lost.")
	default:
		fmt.Fprintln(out, "The store is repaired. What was damaged is in its folder damaged/, as far as there is room.")
	}
}
