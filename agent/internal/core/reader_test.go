package core_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
)

func decodingAhead() bool {
	for stacks := make([]byte, 64<<10); ; stacks = make([]byte, 4*len(stacks)) {
		if n := runtime.Stack(stacks, true); n < len(stacks) {
			return bytes.Contains(stacks[:n], []byte("base.(*scan).readAhead("))
		}
	}
}

func TestOnlyTheFullTierUsesASecondCore(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	g := newGateway(t, readings, "upstream.url=", "memory.cache=0")
	for range 2 {
		g.query(`INSERT INTO readings WITH ten(i) AS (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))
			SELECT 'room' || a.i % 2, now(), b.i FROM ten a, ten b, ten c, ten d, ten e WHERE e.i < 5`, core.Fresh)
	}
	g.sealLog(rand.New(rand.NewPCG(1, 1)))
	const totals, right = "SELECT room, count(*) AS n, sum(temp) AS total FROM readings GROUP BY room", "room0 50000 225000; room1 50000 225000"
	// ask calls midway once a second core is at work, and reports whether one ever was.
	ask := func(midway func(cancel func(error))) (used bool, answer string, outcome error) {
		cancel := g.Core.Query(sql.Split(sql.Source{Text: totals})[0], core.Fresh, func(r *report.Result, err error) {
			if outcome = err; err == nil {
				answer = show(r.Rows)
			}
		})
		for turn := 1; g.Core.Work(); turn++ {
			if !used && turn%12 == 0 && decodingAhead() {
				used = true
				midway(cancel)
			}
		}
		want(t, "decoding after the query", decodingAhead(), false)
		return used, answer, outcome
	}
	requireAnswer := func(what string, usesCore bool) {
		used, answer, err := ask(func(func(error)) {})
		g.check(err)
		want(t, what+": a second core", used, usesCore)
		want(t, what, answer, right)
	}
	requireAnswer("the full tier", true)
	for cause, midway := range map[error]func(func(error)){
		core.ErrCancelled: func(cancel func(error)) { cancel(core.ErrCancelled) },
		core.ErrStopping:  func(func(error)) { g.reload(readings) },
	} {
		if used, _, err := ask(midway); !used || !errors.Is(err, cause) {
			t.Errorf("got %v, want %v; a second core was used: %v", err, cause, used)
		}
	}
	g.charge(40)
	requireAnswer("the saving tier", false)
	g.charge(100)
	runtime.GOMAXPROCS(1)
	requireAnswer("one CPU", false)
	runtime.GOMAXPROCS(2)
	if _, _, err := ask(func(func(error)) { g.check(g.Core.Close()) }); !errors.Is(err, core.ErrStopping) {
		t.Errorf("closing gave the query %v", err)
	}
}
