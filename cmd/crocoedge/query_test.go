package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		help, _ := run(t, 0, "", append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if _, examples, _ := strings.Cut(help, "Examples:"); !strings.Contains(examples, cmd.CommandPath()) || cmd.Short == "" || strings.Contains(help, "\x1b") {
			t.Errorf("%s has no example, or no plain help:\n%s", cmd.CommandPath(), help)
		}
		for line := range strings.Lines(cmd.Example) {
			_, arguments, _ := strings.Cut(line, cmd.CommandPath()+" ")
			arguments, _, _ = strings.Cut(arguments, "|")
			for _, word := range strings.Fields(arguments) {
				if flag, _, _ := strings.Cut(word, "="); cmd.HasParent() && strings.HasPrefix(flag, "--") && cmd.Flags().Lookup(flag[2:]) == nil {
					t.Errorf("the example of %s has the unknown flag %s", cmd.CommandPath(), flag)
				}
			}
		}
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(newRootCommand())
}

func TestShowAndDescribe(t *testing.T) {
	store := newStore(t, importSchema+"CREATE VIEW warm AS SELECT room FROM readings")
	contains(t, selectCSV(t, store, "show tables"), "readings,stream warm,view", "_alerts,stream")
	if got := selectCSV(t, store, "DESCRIBE Readings"); got != "readings,room,TEXT readings,ts,TIMESTAMP readings,temp,DOUBLE" {
		t.Errorf("got %s", got)
	}
	_, stderr := run(t, 2, "DESCRIBE reading; SHOW ALL TABLES", append([]string{"query", "--keep-going"}, store...)...)
	contains(t, stderr, `did you mean "readings"`, "write SHOW TABLES")
}

func TestExportIsWholeOrAbsent(t *testing.T) {
	store, file := newStore(t, importSchema+"CREATE MATERIALIZED VIEW n AS SELECT count(*) AS n FROM readings"), write(t, "out.CSV", "old")
	export := func(status int, query, want string, flags ...string) string {
		t.Helper()
		_, stderr := run(t, status, "", append(append([]string{"query", "-o", file, query}, store...), flags...)...)
		got, _ := os.ReadFile(file)
		if files, _ := os.ReadDir(filepath.Dir(file)); string(got) != want || len(files) != 1 {
			t.Errorf("%s wrote %q among %v", query, got, files)
		}
		return stderr
	}
	export(2, "SELECT nothing", "old")
	export(2, "SELECT 1; SELECT 2", "old")
	export(2, "INSERT INTO readings VALUES ('a', now(), 1)", "old")
	export(0, "SELECT '=1+1' AS a, -5 AS b, '-2.5' AS c, '@x' AS d, count(*) AS n FROM readings", "a,b,c,d,n\n'=1+1,-5,-2.5,'@x,0\n")
	selectCSV(t, store, "INSERT INTO readings VALUES ('a', now(), 1)")
	contains(t, export(0, "FROM n", "n\n0\n", "--stale"), "stale", "wrote 1 row")
	_, stderr := run(t, 2, "", "query", "--scratch", "-o", filepath.Join(t.TempDir(), "a.xlsx"), "SELECT 1")
	contains(t, stderr, ".csv, .parquet or .json")
}

func TestWatchAppendsToAPipe(t *testing.T) {
	store := newStore(t, importSchema)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	p := start(ctx, "", append([]string{"query", "--watch", "--every", "100ms", "--format", "csv", "SELECT count(*) + 70 AS n FROM readings"}, store...)...)
	p.stdout.await(t, "\n70,")
	selectCSV(t, store, "INSERT INTO readings VALUES ('a', now(), 1)")
	p.stdout.await(t, "\n71,")
	if stop(); <-p.status != 0 || strings.Count(p.stdout.String(), "n,_as_of") != 1 || strings.Contains(p.stdout.String(), "\x1b") {
		t.Errorf("got %q, %s", &p.stdout, &p.stderr)
	}
	run(t, 2, "", append([]string{"query", "--watch", "insert INTO readings VALUES ('a', now(), 1)"}, store...)...)
}
