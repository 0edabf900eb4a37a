package core_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
)

// stateful has a view for each way in which state leaves memory. All have small results.
var stateful = map[string]string{
	"keyed": `SELECT count(*) AS n, max(a.temp - b.temp) AS gap FROM readings a JOIN readings b ON a.ts = b.ts
		WHERE a.room = 'a' AND b.room = 'b'`,
	"ranged": `SELECT count(*) AS n FROM readings a JOIN readings b
		ON a.room = b.room AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL '2 seconds' AND b.temp > a.temp`,
	"multi": `SELECT max(a.temp - b.temp * c.temp) AS gap, count(*) AS n FROM readings a JOIN readings b ON a.ts = b.ts
		JOIN readings c ON b.ts = c.ts WHERE a.room = 'a' AND b.room = 'b'`,
	"tree": `SELECT a.room, sum(a.temp * b.temp) AS total FROM readings a JOIN readings b ON a.ts = b.ts GROUP BY a.room`,
	"whole": `SELECT sum(abs(temp - before)) AS travel FROM
		(SELECT temp, lag(temp) OVER (PARTITION BY room ORDER BY ts) AS before FROM readings)`,
}

const roomsAndJoin = `CREATE TABLE rooms (room TEXT PRIMARY KEY, most DOUBLE);
	CREATE MATERIALIZED VIEW warm AS ` + warm + ` REFRESH WHEN INTERVAL '1 minute';`
const warm = `SELECT count(*) AS n, max(ts) AS last FROM readings r JOIN rooms USING (room) WHERE temp > most`

func statefulViews() (schema string) {
	for _, name := range []string{"keyed", "ranged", "multi", "tree", "whole"} {
		schema += "CREATE MATERIALIZED VIEW " + name + " AS " + stateful[name] + " REFRESH WHEN INTERVAL '1 minute';"
	}
	return schema
}

// feed sends rounds of 200 readings from each of two rooms, and lets the views refresh after each.
func (g *gateway) feed(rounds int) {
	for range rounds {
		random := rand.New(rand.NewPCG(uint64(g.wall), 0))
		for _, room := range []string{"a", "b"} {
			temps := make([]float64, 200)
			for i := range temps {
				temps[i] = float64(random.IntN(400)) / 4
			}
			g.send(room, g.block(uint64(g.wall/row.Second), temps...))
		}
		g.wait(200 * time.Second)
	}
}

func (g *gateway) requireStatefulViews() {
	g.t.Helper()
	for name, query := range stateful {
		want(g.t, name, g.rows("SELECT * FROM "+name+" ORDER BY ALL"), g.rows(query+" ORDER BY ALL"))
	}
}

func (g *gateway) spillFiles() []string {
	return must(filepath.Glob(filepath.Join(g.dir, "data", "spill", "*")))
}

func TestStateStaysWithinTheBudget(t *testing.T) {
	const budget = 768 << 10
	g, all := newGateway(t, readings+statefulViews(), "memory.state=768KiB"), newGateway(t, readings+statefulViews())
	for round := range 12 {
		if g.feed(1); round == 8 {
			g.restart()
		}
		if held := g.status().Memory.StateBytes; held > budget {
			t.Fatalf("round %d: %d bytes of state", round, held)
		}
	}
	g.requireStatefulViews()
	all.feed(12)
	if m := all.status().Memory; m.StateBytes < 3*budget || m.SpilledBytes > 0 || all.spillFiles() != nil {
		t.Errorf("under the budget: %+v", m)
	}
	g.wait(time.Hour)
	all.wait(time.Hour)
	want(t, "the idle agent's next timer", g.Core.Deadline()-g.Now().Mono > time.Minute, all.Core.Deadline()-all.Now().Mono > time.Minute)
	g.check(g.Core.Close())
	want(t, "files after a stop", len(g.spillFiles()), 0)
}

func TestOnlyChangesAreSpilledAgain(t *testing.T) {
	g := newGateway(t, readings+statefulViews(), "memory.state=0")
	g.feed(10)
	before, files := g.status(), fmt.Sprint(g.spillFiles())
	g.measure("a", 1)
	g.measure("b", 2)
	g.wait(2 * time.Minute)
	for name, after := range g.status().Views {
		was := before.Views[name]
		if after.Refreshes == was.Refreshes || was.SpilledBytes == 0 || after.SpilledBytes-was.SpilledBytes > was.SpilledBytes/5 {
			t.Errorf("%s went from %+v to %+v", name, was, after)
		}
	}
	want(t, "files", fmt.Sprint(g.spillFiles()), files)
	want(t, "EXPLAIN", strings.Contains(g.rows("EXPLAIN keyed"), "state spilled: left rows of inner join"), true)
}

func TestDamagedSpillFilesAreSurvived(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"cut":    func(path string) error { return os.Truncate(path, 10) },
		"zeroed": func(path string) error { return os.WriteFile(path, make([]byte, must(os.Stat(path)).Size()), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t, expiring+statefulViews(), "memory.state=0")
			g.feed(4)
			for _, path := range g.spillFiles() {
				g.check(damage(path))
			}
			g.measureAt("a", noon-50*row.Second, 500)
			g.requireStatefulViews()
			// Now it is a checkpoint that finds the damage.
			for _, path := range g.spillFiles() {
				g.check(damage(path))
			}
			g.wait(time.Hour)
			want(t, "the store's error", g.status().Store.LastError, "")
			g.restart()
			g.requireStatefulViews()
		})
	}
}

func TestStateStaysInMemoryWhileItCannotBeWritten(t *testing.T) {
	g := newGateway(t, expiring+statefulViews(), "memory.state=0")
	obstacle := filepath.Join(g.dir, "data", "spill")
	g.check(os.WriteFile(obstacle, nil, 0o600))
	g.feed(3)
	g.requireStatefulViews()
	if m := g.status().Memory; m.LastError == "" || m.SpilledBytes > 0 {
		t.Errorf("with no folder: %+v", m)
	}
	g.check(os.Remove(obstacle))
	g.wait(time.Hour)
	if m := g.status().Memory; m.LastError != "" || m.SpilledBytes == 0 {
		t.Errorf("with one: %+v", m)
	}
	g.requireStatefulViews()
}

// droppingGateway has learned that its table does not change, and dropped the stream's side of the join.
func droppingGateway(t *testing.T) *gateway {
	g := newGateway(t, readings+roomsAndJoin, "memory.state=0")
	g.query("INSERT INTO rooms VALUES ('a', 50), ('b', 90)", core.Fresh)
	for range 4 {
		g.wait(24 * time.Hour)
		g.feed(1)
	}
	want(t, "dropped states", g.status().Views["warm"].DroppedStates, 1)
	return g
}

func TestADroppedStateIsBuiltAgainOnlyWhenNeeded(t *testing.T) {
	g := droppingGateway(t)
	g.restart()
	g.feed(2)
	want(t, "dropped states", g.status().Views["warm"].DroppedStates, 1)
	want(t, "a stale read", show(g.query("SELECT * FROM warm", core.Stale).Rows), g.rows(warm))
	g.query("UPDATE rooms SET most = 10", core.Fresh)
	want(t, "after the table changed", g.rows("SELECT * FROM warm"), g.rows(warm))
	want(t, "dropped states", g.status().Views["warm"].DroppedStates, 0)
}

func TestRowsDoNotLeaveADroppedStateBehind(t *testing.T) {
	g := droppingGateway(t)
	all := g.rows("SELECT count(*) FROM readings")
	g.schema = strings.Replace(g.schema, readings, expiring, 1)
	g.check(g.Sync(t.Context()))
	g.restart()
	g.wait(5 * 24 * time.Hour)
	want(t, "rows held", g.rows("SELECT count(*) FROM readings"), "0")
	g.crash()
	g.query("UPDATE rooms SET most = -1", core.Fresh)
	want(t, "rows in the view", g.rows("SELECT n FROM warm"), all)
}

func TestTheBudgetFollowsPressure(t *testing.T) {
	g, machine := newGateway(t, expiring+statefulViews()), core.Pressure{Total: 100 << 20, Available: 60 << 20}
	g.Core.FeelPressure(func() core.Pressure { return machine })
	g.feed(6)
	easy := g.status().Memory
	machine.Available = 5 << 20
	g.feed(1)
	tight := g.status().Memory
	machine.Available = 90 << 20
	g.feed(2)
	again := g.status().Memory
	if easy.SpilledBytes > 0 || tight.StateBudget > 0 || tight.StateBytes > easy.StateBytes/2 || again.StateBudget != 32<<20 || again.StateBytes < easy.StateBytes {
		t.Errorf("easy %+v, tight %+v, easy again %+v", easy, tight, again)
	}
	g.requireStatefulViews()
}
