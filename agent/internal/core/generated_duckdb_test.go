//go:build integration

package core_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/sqlgen"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	casesPerProcess = 100
	endOfAnswer     = "--end--"

	// With top_n_window_elimination, DuckDB 1.5 answers QUALIFY row_number() = 1 over no rows with a row of NULLs.
	duckDBPreamble = `.mode list
.headers off
.nullvalue NULL
SET TimeZone = 'UTC'; SET threads = 1; SET disabled_optimizers = 'top_n_window_elimination';
`
)

func TestGeneratedViewsEqualDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Fatal(err)
	}
	var seen coverage
	first, end := seeds(400)
	for seed := first; seed < end; {
		var batch []*played
		for ; seed < end && len(batch) < casesPerProcess; seed++ {
			p := playCase(t, seed)
			seen.add(p)
			batch = append(batch, p)
		}
		for len(batch) > 0 {
			batch = compareWithDuckDB(t, batch, "")
		}
	}
	seen.require(t)
}

// compareWithDuckDB runs cases in one process. If one stops it, those after that one are returned.
func compareWithDuckDB(t *testing.T, batch []*played, pragma string) (rest []*played) {
	var script, complaints strings.Builder
	script.WriteString(duckDBPreamble + pragma)
	for _, p := range batch {
		p.writeForDuckDB(&script)
	}
	duckDB := exec.CommandContext(t.Context(), "duckdb", "-bail", "-batch", "-init", "/dev/null")
	duckDB.Stdin, duckDB.Stderr = strings.NewReader(script.String()), &complaints
	printed, stopped := duckDB.Output()
	answers := strings.Split(string(printed), endOfAnswer+"\n")
	for i, p := range batch {
		if len(answers) <= len(p.reads) {
			// DuckDB 1.5's optimizer loses a column in a few plans, and says so.
			if pragma == "" && strings.Contains(complaints.String(), "INTERNAL Error") {
				t.Logf("seed %d: DuckDB failed internally, so it runs the case again without its optimizer", p.Seed)
				compareWithDuckDB(t, batch[i:i+1], "PRAGMA disable_optimizer;\n")
			} else {
				p.fail(t, p.reads[len(answers)-1].step, fmt.Errorf("DuckDB stopped (%w): %.600s", stopped, &complaints))
			}
			return batch[i+1:]
		}
		for k, r := range p.reads {
			if err := r.equals(answers[k]); err != nil {
				p.fail(t, r.step, fmt.Errorf("the view is not DuckDB's answer: %w", err))
				break
			}
		}
		answers = answers[len(p.reads):]
	}
	return nil
}

func (p *played) writeForDuckDB(script *strings.Builder) {
	script.WriteString(p.DuckDBSchema())
	done := 0
	for _, r := range p.reads {
		for _, step := range p.Steps[done:r.step] {
			if step.Action == sqlgen.Change {
				script.WriteString(step.SQL + ";\n")
			}
		}
		done = r.step
		fmt.Fprintf(script, "%s;\n.print %s\n", p.DuckDBSelect(p.Steps[done].View, r.gated, p.Steps[done].Now), endOfAnswer)
	}
}

func (r read) equals(answer string) error {
	var rows [][]row.Value
	for line := range strings.Lines(answer) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "|")
		if len(cells) != len(r.columns) {
			return fmt.Errorf("%q is not %d columns", line, len(r.columns))
		}
		values := make([]row.Value, len(cells))
		for c, cell := range cells {
			var err error
			if values[c], err = parseCell(cell, r.columns[c].Type); err != nil {
				return err
			}
		}
		rows = append(rows, values)
	}
	return sameRows(r.rows, rows, 1e-9)
}

func parseCell(cell string, as row.Type) (row.Value, error) {
	if cell == "NULL" {
		return row.Value{}, nil
	}
	switch as {
	case row.Bool:
		return row.BoolValue(cell == "true"), nil
	case row.Int:
		n, err := strconv.ParseInt(cell, 10, 64)
		return row.IntValue(n), err
	case row.Float:
		f, err := strconv.ParseFloat(strings.Replace(cell, "-nan", "nan", 1), 64)
		return row.FloatValue(f), err
	case row.Text:
		return row.TextValue(cell), nil
	case row.Timestamp:
		at, err := time.Parse(time.DateTime+"-07", cell)
		return row.TimestampValue(at.UnixMicro()), err
	case row.Date:
		at, err := time.Parse(time.DateOnly, cell)
		return row.DateValue(at.UnixMicro() / row.Day), err
	}
	return row.Value{}, errors.New("no generated column is " + as.String())
}
