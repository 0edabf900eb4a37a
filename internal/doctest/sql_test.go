package doctest_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/doctest"
	"github.com/crocoedge/crocoedge/internal/sql"
)

var (
	startsAsSQL = regexp.MustCompile(`^(CREATE|SELECT|INSERT|UPDATE|DELETE|EXPLAIN|INTERMITTENT)\b`)
	// inCommand finds SQL in a shell's quotes or here-document.
	inCommand   = regexp.MustCompile(`(?s)crocoedge (?:query|replay) (?:[^"\n]|\\\n)*"([A-Z]{6}[^"]*)"|(--scratch )?<<'SQL'\n(.*?)\nSQL\n`)
	declaration = regexp.MustCompile(`(?m)^\s*CREATE (?:MATERIALIZED )?\w+ (\w+)`)
	reference   = regexp.MustCompile(`\b(?:FROM|JOIN|ON|INTO|UPDATE|EXPLAIN) (\w+)`)
)

// Each page's SQL runs in order, in a replay of a few readings. Whatever it reads and has not declared comes from testdata/assumed.sql.
// The tutorial and the examples' READMEs have schemas of their own, and hwtest runs their commands.
func TestEverySQLBlockRuns(t *testing.T) {
	assumed, _ := split(read(t, "testdata/assumed.sql"))
	ran := 0
	for _, page := range files(t, ".md") {
		blocks, _ := doctest.Parse(read(t, page))
		declared := map[string]string{}
		for _, b := range blocks {
			place := fmt.Sprintf("%s:%d", page, b.Line)
			switch {
			case b.NotRun != "":
				t.Logf("%s is not run: %s", place, b.NotRun)
			case b.Language == "sql":
				ran++
				runSQL(t, place, b.Text, declared, assumed)
			case b.Language == "sh" && filepath.Base(page) != "tutorial.md" && !strings.Contains(page, "examples"):
				for _, m := range inCommand.FindAllStringSubmatch(b.Text, -1) {
					if m[2] != "" {
						runScratch(t, place, m[3])
					} else {
						runSQL(t, place, m[1]+m[3], declared, assumed)
					}
				}
			case startsAsSQL.MatchString(b.Text):
				t.Errorf("%s: call this block sql, or put <!-- not run: REASON --> before it", place)
			}
		}
	}
	if ran < 30 {
		t.Errorf("only %d blocks were found", ran)
	}
}

// split returns a script's declarations by name, and its other statements.
func split(script string) (declarations map[string]string, rest string) {
	declarations = map[string]string{}
	for _, s := range sql.Split(sql.Source{Text: script}) {
		if m := declaration.FindStringSubmatch(s.Text); m != nil {
			declarations[m[1]] = s.Text + "\n;\n"
		} else {
			rest += s.Text + "\n;\n"
		}
	}
	return declarations, rest
}

func runSQL(t *testing.T, place, script string, declared, assumed map[string]string) {
	declarations, queries := split(script)
	maps.Copy(declared, declarations)
	for unread := []string{script}; len(unread) > 0; unread = unread[1:] {
		for _, m := range reference.FindAllStringSubmatch(unread[0], -1) {
			if declared[m[1]] == "" && assumed[m[1]] != "" {
				declared[m[1]] = assumed[m[1]]
				unread = append(unread, assumed[m[1]])
			}
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "schema.sql"), []byte(strings.Join(slices.Sorted(maps.Values(declared)), "")), 0o600); err != nil {
		t.Fatal(err)
	}
	capture := agent.Capture{Input: strings.NewReader(read(t, "testdata/capture.jsonl")), Query: queries}
	replayed, err := agent.Replay(t.Context(), agent.Options{ConfigFile: filepath.Join(dir, "crocoedge.toml")}, capture)
	if err != nil {
		t.Errorf("%s: %v", place, err)
		return
	}
	for name, table := range replayed.Status.Tables {
		if table.LastError != "" {
			t.Errorf("%s: table %s: %s", place, name, table.LastError)
		}
	}
}

func runScratch(t *testing.T, place, script string) {
	scratch, err := agent.OpenScratch(agent.Options{ConfigFile: os.DevNull})
	if err != nil {
		t.Fatal(err)
	}
	defer scratch.Close()
	for _, err := range scratch.Query(t.Context(), place, script, agent.ByTier) {
		if err != nil {
			t.Error(err)
		}
	}
}
