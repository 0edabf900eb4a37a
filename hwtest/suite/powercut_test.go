//go:build hwtest && linux

package suite

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// Refreshes, alerts and uploads come often, so that cuts land in them too.
var counting = board.Setup{Settings: []string{`upstream.interval = "2s"`}, Schema: `
CREATE STREAM readings (cut BIGINT, n BIGINT) WITH (topic = 'count');
CREATE MATERIALIZED VIEW totals AS SELECT cut, count(*) AS stored, sum(n) AS total FROM readings GROUP BY cut REFRESH WHEN PENDING > 40;
CREATE ALERT round ON readings WHEN n % 50 = 0 PUBLISH TO 'alerts/round';`}

// inFlight is how many messages await their acknowledgement when the power goes.
const inFlight = 32

// loadAndCut numbers messages from 0, and kills QEMU at a random moment. It returns how many were acknowledged.
func loadAndCut(t *testing.T, image *board.Firmware, cut int, random *rand.Rand) (acknowledged int) {
	device := rig.Dial(t, image.Broker())
	var offers []func() bool
	count := func() {
		for acknowledged < len(offers) && offers[acknowledged]() {
			acknowledged++
		}
	}
	loadUntil := func(done func() bool) {
		for giveUp := time.Now().Add(10 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(giveUp) || image.Ended() {
				t.Fatalf("cut %d: the load stopped after %d acknowledgements", cut, acknowledged)
			}
			for count(); len(offers) < acknowledged+inFlight; {
				offers = append(offers, device.Offer("count", fmt.Sprintf(`{"cut":%d,"n":%d}`, cut, len(offers))))
			}
		}
	}
	least := 1 + random.IntN(400)
	loadUntil(func() bool { return acknowledged >= least })
	moment := time.Now().Add(time.Duration(random.IntN(300)) * time.Millisecond)
	loadUntil(func() bool { return time.Now().After(moment) })
	image.Kill()
	count()
	return acknowledged
}

// lostRows asks a booted image how many of each cut's acknowledged messages it lacks.
// What it has must be each cut's first messages, once each, and the view must agree.
func lostRows(t *testing.T, image *board.Firmware, acknowledged []int) (lost int) {
	var answer struct{ Rows [][5]int }
	rig.Must(t, json.Unmarshal([]byte(image.Run(t, "crocoedge query --fresh --format json "+board.Quote(`
		SELECT cut, found, last, stored, total FROM (SELECT cut, count(*) AS found, max(n) AS last FROM readings GROUP BY cut) r
		FULL JOIN totals USING (cut)`))), &answer))
	found := make([]int, len(acknowledged))
	for _, row := range answer.Rows {
		cut, n := row[0], row[1]
		equal(t, "cut, rows, last row, and the view's count and sum", row, [5]int{cut, n, n - 1, n, n * (n - 1) / 2})
		found[cut] = n
	}
	for cut, n := range acknowledged {
		lost += max(0, n-found[cut])
	}
	return lost
}

// cutRepeatedly lets each boot check every cut so far, and then take the next.
func cutRepeatedly(t *testing.T, image *board.Firmware, lane, times int, verified, messages *atomic.Int64) {
	image.Boot(t)
	random := rand.New(rand.NewPCG(uint64(lane), 0))
	var acknowledged []int
	var wanted []string
	for cut := range times {
		acknowledged = append(acknowledged, loadAndCut(t, image, cut, random))
		image.Boot(t)
		equal(t, fmt.Sprintf("acknowledged messages lost after cut %d", cut), lostRows(t, image, acknowledged), 0)
		t.Logf("%d cuts so far kept %d acknowledged messages", verified.Add(1), messages.Add(int64(acknowledged[cut])))
		wanted = append(wanted, fmt.Sprintf("SELECT %d AS cut, range AS n FROM range(%d)", cut, acknowledged[cut]))
	}
	statusOf(t, image)
	synced, all := syncAndFetch(t, image)("readings"), "("+strings.Join(wanted, " UNION ALL ")+")"
	rig.SameRows(t, "acknowledged rows upstream", "cut, n", "(FROM "+synced+" SEMI JOIN "+all+" USING (cut, n))", all)
}

// withoutSync puts the store under an overlay whose `volatile` option makes the kernel skip every kind of sync.
// Writes land in the same files as before, where the next boot finds them.
const withoutSync = `mkdir /data/work /run/empty; sync
	mount -t overlay -o volatile,lowerdir=/run/empty,upperdir=/data/store,workdir=/data/work overlay /data/store`

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	if *cuts < 1 || *lanes < 1 {
		t.Fatal("CUTS and LANES must be at least 1")
	}
	blank := &board.Firmware{CPU: "arm64", RAMMiB: 256, Modules: "overlay"}
	blank.Build(t, counting)
	check(t, "sync off (control)", func(t *testing.T) string {
		image := blank.Copy(t)
		image.Boot(t)
		random := rand.New(rand.NewPCG(0, 1))
		// A first cut with syncing on leaves a store that holds something.
		acknowledged := []int{loadAndCut(t, image, 0, random)}
		image.Boot(t)
		equal(t, "messages lost with syncing on", lostRows(t, image, acknowledged), 0)
		image.Run(t, withoutSync)
		image.Crash(t)
		acknowledged = append(acknowledged, loadAndCut(t, image, 1, random))
		image.Boot(t)
		lost := lostRows(t, image, acknowledged)
		if lost == 0 {
			t.Fatal("nothing was lost with syncing off, so this set-up proves nothing")
		}
		return fmt.Sprintf("one cut lost %d of %d acknowledged messages, as it must", lost, acknowledged[1])
	})
	check(t, "sync on", func(t *testing.T) string {
		var verified, messages atomic.Int64
		t.Run("lanes", func(t *testing.T) {
			for lane := range min(*lanes, *cuts) {
				t.Run(fmt.Sprint(lane), func(t *testing.T) {
					t.Parallel()
					cutRepeatedly(t, blank.Copy(t), lane, (*cuts+*lanes-1-lane) / *lanes, &verified, &messages)
				})
			}
		})
		return fmt.Sprintf("%d cuts kept all %d acknowledged messages", verified.Load(), messages.Load())
	})
}
