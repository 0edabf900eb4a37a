package core_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/mqtt"
)

func TestInventedTopicsDoNotLetRepeatsThrough(t *testing.T) {
	g := newGateway(t, readings)
	block := func(seq int) string { return g.claim(seq, 19, 21).encode(true) }
	g.send("a", block(0))
	g.send("a", block(1))
	invented := []byte(block(0))
	for i := range 21_000 {
		g.Core.Receive(&mqtt.Message{Topic: fmt.Sprint("s/b", i), Payload: invented})
	}
	g.send("new", block(0))
	g.send("new", block(0))
	g.send("a", block(1))
	g.send(strings.Repeat("x", 600), block(0))
	g.restart()
	stream := g.status().Streams["readings"]
	want(t, "repeats and rejected", fmt.Sprint(stream.Repeats, stream.Rejected), "2 1")
}

func TestKeyLimitCoversPartitionsAndLongKeys(t *testing.T) {
	for _, query := range []string{
		"SELECT room, count(*) FROM readings GROUP BY room",
		"SELECT room, avg(temp) FROM readings LEFT JOIN rooms USING (room) GROUP BY room",
		"SELECT room, max(temp) FROM readings LEFT JOIN rooms USING (room) GROUP BY room, floor, ts",
		"SELECT room, lag(temp) OVER (PARTITION BY room ORDER BY ts) AS before FROM readings",
		"SELECT room, temp FROM readings QUALIFY row_number() OVER (PARTITION BY room ORDER BY ts DESC) = 1",
	} {
		for prefix, kept := range map[string]string{"": "3", strings.Repeat("x", 1000): "1"} {
			g := newGateway(t, readings+"CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT); CREATE MATERIALIZED VIEW v AS "+query+";", "memory.max_keys=3")
			for _, room := range []string{"a", "b", "c", "d", "a"} {
				g.measure(prefix+room, 20)
				g.rows("SELECT room FROM v")
				g.restart()
			}
			want(t, query, g.rows("SELECT count(DISTINCT room) FROM v"), kept)
			want(t, "reported", strings.Contains(g.status().Views["v"].LastError, "memory.max_keys"), true)
		}
	}
}
