package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
)

const watchedRoom = readings + `CREATE MATERIALIZED VIEW v AS SELECT room, count(*) AS n, max(temp) AS high FROM readings GROUP BY room
	REFRESH WHEN CHANGE(high) > 3;
	CREATE ALERT hot ON readings PER room WHEN temp > 30 OR temp <= -5 PUBLISH TO 'a/{room}';`

// claim is a block of two readings, written as another encoder would, whose summary need not be true.
type claim struct {
	seq       int
	at        int64
	low, high float64
	temps     []float64
}

func (g *gateway) claim(seq int, low, high float64) claim {
	return claim{seq: seq, at: g.wall / row.Second, low: low, high: high, temps: []float64{low, high}}
}

func (c claim) encode(whole bool) string {
	var times, temps any
	if whole {
		times, temps = must(cbor.Marshal([]int64{c.at, c.at})), must(cbor.Marshal(c.temps))
	}
	columns := []any{[]any{"ts", c.at, c.at, 0, nil, 0, times}, []any{"temp", c.low, c.high, 0, nil, 0, temps}}
	return "\xd9\xd9\xf7" + string(must(cbor.Marshal([]any{"cb", 1, 9, c.seq, 2, columns, map[string]int{"hold": 3600}})))
}

// notices returns and clears what was published under a prefix, decoded.
func (g *gateway) notices(prefix string) string {
	var seen []string
	g.Core.SendNotices(func(m deltastore.Outgoing) bool {
		if rest, found := strings.CutPrefix(m.Topic, "crocoedge/"+prefix+"/"); found {
			seen = append(seen, rest+" "+must(cbor.Diagnose(m.Payload)))
		}
		return true
	})
	return strings.Join(seen, "; ")
}

func TestHints(t *testing.T) {
	g := newGateway(t, watchedRoom)
	want(t, "hints", g.notices("hints"), `readings {"ranges": {"temp": [-4.999999999999999, 30.0]}, "columns": ["ts", "temp"]}`)
}

func TestHeldRowsArePendingAndPulledInTime(t *testing.T) {
	g := newGateway(t, watchedRoom)
	g.measure("x", 20)
	calm := g.claim(0, 19, 21)
	g.send("x", calm.encode(false))
	g.send("x", calm.encode(false))
	g.restart()
	g.wait(29 * time.Minute)
	want(t, "pulls within tolerance", g.notices("pull"), "")
	want(t, "pending", g.pending("v"), 2)
	want(t, "bounds", fmt.Sprint(g.query("SELECT n FROM v", core.Stale).Bounds), "[[{3 3}]]")

	g.wait(time.Minute)
	want(t, "pulls half way through the hold", g.notices("pull"), "s/x [9, 0]")
	g.send("x", calm.encode(true))
	g.send("x", calm.encode(true))
	want(t, "bounds once it has come", fmt.Sprint(g.query("SELECT n FROM v", core.Stale).Bounds), "[[{3 3}]]")
	stream := g.status().Streams["readings"]
	want(t, "rows, blocks, decoded, held, repeats", fmt.Sprint(stream.Rows, stream.Blocks, stream.BlocksDecoded, stream.HeldRows, stream.Repeats), "3 1 0 0 2")
	want(t, "view", g.rows("SELECT * FROM v"), "x 3 21")
}

func TestRowsAreAskedForEvenIfTheirHoldIsOver(t *testing.T) {
	g := newGateway(t, readings)
	g.send("x", strings.TrimSuffix(g.claim(0, 19, 21).encode(false), "\x19\x0e\x10")+"\x00")
	want(t, "pulls with a hold of 0", g.notices("pull"), "s/x [9, 0]")
}

func TestAlertsAndDueViewsPullAtOnce(t *testing.T) {
	g := newGateway(t, watchedRoom)
	g.measure("x", 20)
	warm := g.claim(0, 20, 25)
	g.send("x", warm.encode(false))
	want(t, "pulls for a view", g.notices("pull"), "s/x [9, 0]")
	g.send("x", warm.encode(true))
	want(t, "pending", g.pending("v"), 0)

	g.charge(5)
	hot := g.claim(1, 25, 35)
	g.send("x", hot.encode(false))
	want(t, "pulls for an alert, on a flat battery", g.notices("pull"), "s/x [9, 1]")
	want(t, "alerts before the rows", g.takeAlerts(), "")
	g.wait(10 * time.Second)
	want(t, "pulls again", g.notices("pull"), "s/x [9, 1]")
	g.send("x", hot.encode(true))
	want(t, "alerts", g.takeAlerts(), "a/x firing")
}

func TestFreshQueryWaitsForHeldRowsThenGivesBounds(t *testing.T) {
	g := newGateway(t, watchedRoom)
	g.measure("x", 20)
	var answer *report.Result
	ask := func() {
		answer = nil
		g.Core.Query(sql.Split(sql.Source{Text: "SELECT n FROM v"})[0], core.Fresh, func(r *report.Result, err error) { answer = must(r, err) })
		g.settle()
	}
	first := g.claim(0, 19, 21)
	g.send("x", first.encode(false))
	ask()
	want(t, "pulls", g.notices("pull"), "s/x [9, 0]")
	g.send("x", first.encode(true))
	want(t, "answer once the device has sent", fmt.Sprint(show(answer.Rows), " ", answer.Exact), "3 true")

	second := g.claim(1, 19, 21)
	g.send("x", second.encode(false))
	ask()
	g.wait(9 * time.Second)
	want(t, "no answer after nine seconds", answer == nil, true)
	g.wait(time.Second)
	want(t, "answer after ten", fmt.Sprint(show(answer.Rows), " ", answer.Exact, answer.Bounds), "3 false [[{5 5}]]")

	g.wait(time.Hour)
	want(t, "lost rows after the hold", g.status().Streams["readings"].LostRows, 2)
	want(t, "exact again", g.query("SELECT n FROM v", core.Stale).Exact, true)
	g.send("x", second.encode(true))
	want(t, "rows that come after all", g.rows("SELECT n FROM v"), "5")
}

func TestFalseSummaryLosesTheDeviceItsTrust(t *testing.T) {
	g := newGateway(t, watchedRoom)
	lie := func(seq int) string {
		c := g.claim(seq, 19, 21)
		c.temps[1] = 99
		return c.encode(true)
	}
	g.measure("x", 20)
	g.send("x", lie(0))
	want(t, "the rows win", g.rows("SELECT high FROM v"), "99")
	g.wait(time.Minute)
	want(t, "the alert that the summary hid", g.takeAlerts(), "a/x firing")
	g.measure("x", 20)
	want(t, "alerts at the next reading", g.takeAlerts(), "a/x resolved")
	g.restart()
	want(t, "the block, read again", g.rows("SELECT max(temp) FROM readings"), "99")
	want(t, "alerts from reading it again", g.takeAlerts(), "")
	status := g.status()
	want(t, "false summaries", status.Streams["readings"].FalseSummaries, 1)
	want(t, "reported", strings.Contains(status.Rejects[0].Cause, "false summary"), true)
	g.send("x", lie(1))
	want(t, "alerts, now that its blocks are decoded", g.takeAlerts(), "a/x firing")
	g.charge(5)
	g.send("y", g.claim(0, 19, 21).encode(true))
	want(t, "decoded, with another device's block", g.status().Streams["readings"].BlocksDecoded, 2)
}

func TestHeldSummaryGivesMinAndMaxAsPoints(t *testing.T) {
	g := newGateway(t, watchedRoom)
	g.measure("x", 20)
	high := func() string { return fmt.Sprint(g.query("SELECT high FROM v", core.Stale).Bounds) }
	loose := g.claim(0, 19, 22)
	g.send("x", loose.encode(false))
	want(t, "on the device's word", high(), "[[{22 22}]]")
	loose.temps[1] = 21
	g.send("x", loose.encode(true))
	want(t, "once the data shows that max was rounded up", high(), "[[{21 21}]]")
	want(t, "false summaries", g.status().Streams["readings"].FalseSummaries, 1)
}
