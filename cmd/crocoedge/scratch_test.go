package main

import "testing"

func TestFailedReplacementKeepsTheOldTable(t *testing.T) {
	bad := write(t, "bad.csv", "x\nnot a number\n")
	out, _ := run(t, 1, `CREATE TABLE t (x BIGINT); INSERT INTO t VALUES (7);
		CREATE OR REPLACE TABLE t (x BIGINT) WITH (file = '`+bad+`'); SELECT x FROM t`,
		"query", "--scratch", "--keep-going", "--format", "json")
	contains(t, out, "bad.csv:2", `"rows":[[7]]`)
}

func TestScratchViewThatExplodesFailsAlone(t *testing.T) {
	out, _ := run(t, 1, `CREATE TABLE t AS SELECT range AS i FROM range(1000);
		CREATE MATERIALIZED VIEW pairs AS SELECT a.i AS x, b.i AS y FROM t a, t b;
		SELECT count(*) FROM pairs; DELETE FROM t WHERE i > 2; SELECT count(*) FROM t`,
		"query", "--scratch", "--keep-going", "--format", "json", "--set", "memory.query=1MiB")
	contains(t, out, "refresh view pairs: it needs more than 4 times memory.query", `"rows":[[3]]`)
}
