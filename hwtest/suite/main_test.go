//go:build hwtest && linux

package suite

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
)

var (
	sshArguments = flag.String("ssh", "", "the arguments with which ssh reaches a board, such as pi@barn")
	cuts         = flag.Int("cuts", 100, "how many times to cut the power")
	lanes        = flag.Int("lanes", 2, "how many guests share the power cuts")
)

var report struct {
	sync.Mutex
	lines []string
}

func TestMain(m *testing.M) {
	status := m.Run()
	slices.SortStableFunc(report.lines, func(a, b string) int {
		targetA, _, _ := strings.Cut(a, "\t")
		targetB, _, _ := strings.Cut(b, "\t")
		return strings.Compare(targetA, targetB)
	})
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nTARGET\tCHECK\tRESULT\tSEEN\n%s\n", strings.Join(report.lines, "\n"))
	table.Flush()
	if len(report.lines) == 0 && status == 0 {
		fmt.Println("Nothing was checked: see docs/firmware.md for the targets.")
		status = 1
	}
	os.Exit(status)
}

// check runs a subtest that says what it saw, and adds it to the report. Later checks build on it, so a failure ends the test.
func check(t *testing.T, name string, run func(t *testing.T) string) {
	t.Helper()
	target := strings.TrimPrefix(t.Name()[strings.LastIndex(t.Name(), "/")+1:], "Test")
	passed := t.Run(name, func(t *testing.T) {
		result, seen := "FAILED", "see above"
		defer func() {
			report.Lock()
			defer report.Unlock()
			report.lines = append(report.lines, strings.Join([]string{strings.ToLower(target), name, result, seen}, "\t"))
		}()
		if seen = run(t); !t.Failed() {
			result = "ok"
		}
	})
	if !passed {
		t.FailNow()
	}
}

func equal[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
