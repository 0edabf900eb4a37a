package core_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/mqtt"
)

const (
	perDay = `CREATE MATERIALIZED VIEW per_day AS SELECT time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n FROM readings GROUP BY day
		REFRESH WHEN INTERVAL '1 minute'`
	lastHour  = `CREATE MATERIALIZED VIEW last_hour AS SELECT count(*) AS n FROM readings WHERE ts > now() - INTERVAL '1 hour' REFRESH WHEN INTERVAL '1 minute';`
	quietRoom = `CREATE ALERT quiet ON readings PER room WHEN SILENT FOR INTERVAL '15 minutes' PUBLISH TO 'quiet/{room}';`
)

var wrongBoots = map[string]int64{"1970": 20 * row.Second, "three days behind": noon - 3*row.Day, "a week ahead": noon + 7*row.Day}

func (b *board) upstreamDays(relation string) string {
	var days []string
	for _, path := range b.upstreamFiles(relation) {
		if day := strings.TrimPrefix(filepath.Base(filepath.Dir(path)), "dt="); len(days) == 0 || days[len(days)-1] != day {
			days = append(days, day)
		}
	}
	return strings.Join(days, " ")
}

func TestArrivalsAreCorrectedOnceTheClockIsSet(t *testing.T) {
	for name, wall := range wrongBoots {
		for kind, stream := range map[string]string{
			"plain": readings, "where": strings.TrimSuffix(readings, ";") + " WHERE temp > 0;",
			"unique": strings.Replace(readings, "'s/+'", "'s/+', unique = 'temp'", 1),
		} {
			t.Run(name+" "+kind, func(t *testing.T) {
				b := newBoard(t, stream+perDay+" PUBLISH TO 'v';"+quietRoom, wall, false, "upstream.interval=1m")
				mirror := map[string]int{}
				b.onPublished = func(_ string, payload []byte) {
					if _, day, _ := strings.Cut(string(payload), `"day":"`); strings.Contains(string(payload), `"delete"`) {
						delete(mirror, day[:10])
					} else {
						mirror[day[:10]] = 1
					}
				}
				b.report("x", 1)
				b.wait(5 * time.Minute)
				b.restart()
				b.send("x", fmt.Sprintf(`[{"ts":%d,"temp":2},{"temp":3}]`, noon-row.Hour))
				b.wait(5 * time.Minute)
				want(t, "files before the clock is set", b.upstreamDays("readings"), "")
				b.synchronise()
				b.report("x", 4)
				b.wait(2 * time.Minute)
				for range 2 {
					want(t, "rows", b.rows("SELECT "+minutes("ts")+", "+minutes("_arrival")+" FROM readings"), "0 0; -60 5; 5 5; 10 10")
					want(t, "view", b.rows("SELECT day::DATE, n FROM per_day"), "2026-03-01 4")
					b.crash()
				}
				want(t, "upstream", b.upstreamDays("readings")+" "+b.upstreamDays("per_day"), "2026-03-01 2026-03-01")
				want(t, "subscribers", fmt.Sprint(mirror), "map[2026-03-01:1]")
				want(t, "silence", b.status().Alerts["quiet"].Firing, 0)
			})
		}
	}
}

func TestAGatewayThatNeverLearnsTheTimeStillUploads(t *testing.T) {
	b := newBoard(t, readings, 0, false, "upstream.interval=1m")
	b.report("x", 1)
	want(t, "waiting for", b.status().Upstream.WaitingFor, "the clock to be set, for up to an hour")
	b.wait(61 * time.Minute)
	want(t, "files after an hour", len(b.upstreamFiles("readings")), 1)
	b.reboot(time.Hour, 0, false)
	b.report("x", 2)
	b.wait(2 * time.Minute)
	want(t, "files in the next boot, which does not wait", len(b.upstreamFiles("readings")), 2)
	b.report("x", 3) // An upload is due, and takes it at once.
	b.report("x", 4)
	b.synchronise()
	want(t, "only what has not left is corrected", b.rows("SELECT year(ts) FROM readings"), "1970; 1970; 1970; 2026")
}

func TestRowsOfAnOutageWaitForTheirTimes(t *testing.T) {
	b := newBoard(t, readings, 0, false)
	b.check(os.WriteFile(filepath.Join(b.dir, "up"), nil, 0o600))
	for range 5 {
		b.report("x", 1)
		b.wait(2 * time.Hour)
	}
	b.synchronise()
	want(t, "all but the first try's", b.rows("SELECT year(ts) FROM readings"), "1970; 2026; 2026; 2026; 2026")
}

func TestALeapMustEarnBelief(t *testing.T) {
	b := newBoard(t, readings+perDay+" WITH (retention = '30 days');"+lastHour, noon, true)
	b.report("x", 1)
	b.wait(10 * time.Minute)
	b.step(50 * 365 * aDay)
	b.report("x", 2)
	b.wait(10 * time.Minute)
	b.restart()
	want(t, "kept during the leap", b.rows("SELECT sum(n) FROM per_day"), "2")
	want(t, "rolling during the leap", b.rows("SELECT n FROM last_hour"), "1")
	b.synchronise()
	b.report("x", 3)
	want(t, "rows after it", b.rows("SELECT "+minutes("ts")+" FROM readings"), "0; 10; 20")
	want(t, "rolling after it", b.rows("SELECT n FROM last_hour"), "3")

	b.reboot(90*aDay, b.wall+90*row.Day, true)
	b.wait(23 * time.Hour)
	want(t, "kept after a long time off", b.rows("SELECT sum(n) FROM per_day"), "3")
	b.restart()
	b.wait(2 * time.Hour)
	want(t, "once the date has held for a day", b.rows("SELECT sum(n) FROM per_day"), "NULL")
}

func TestRollingViewFollowsTheClockBack(t *testing.T) {
	b := newBoard(t, readings+lastHour, noon, true)
	b.measure("x", 1)
	b.step(3 * time.Hour)
	want(t, "ahead", b.rows("SELECT n FROM last_hour"), "0")
	b.reboot(time.Minute, noon+row.Minute, true)
	want(t, "back", b.rows("SELECT n FROM last_hour"), "1")
}

func TestALeapMakesNoRowLate(t *testing.T) {
	b := newBoard(t, strings.Replace(readings, "'s/+'", "'s/+', lateness = '1 minute'", 1)+
		`CREATE MATERIALIZED VIEW v AS SELECT temp, lag(temp) OVER (ORDER BY ts) AS before FROM readings REFRESH WHEN PENDING > 0;`, noon, true)
	for i, by := range []time.Duration{0, 400 * aDay, -400 * aDay} {
		b.step(by)
		b.report("x", i)
		b.wait(5 * time.Minute)
	}
	want(t, "view", b.rows("SELECT * FROM v ORDER BY temp"), "0 NULL; 1 0; 2 1")
}

func TestSleepIsNoSilenceAndHoldsNoTimerBack(t *testing.T) {
	b := newBoard(t, readings+perDay+";"+quietRoom, noon, true)
	b.report("x", 1)
	b.suspend(8 * time.Hour)
	want(t, "pending rows on waking", b.status().Views["per_day"].PendingRows, 0)
	want(t, "files on waking", len(b.upstreamFiles("readings")), 1)
	b.wait(14 * time.Minute)
	want(t, "after 14 minutes awake", b.takeAlerts(), "")
	b.wait(2 * time.Minute)
	want(t, "after 16", b.takeAlerts(), "quiet/x firing")
}

func TestNoStepShortensOrStretchesAWait(t *testing.T) {
	const view = `CREATE MATERIALIZED VIEW peak AS SELECT room, max(temp) AS temp FROM readings GROUP BY room;`
	events := map[string]func(*board){
		"sync":           (*board).synchronise,
		"sync and crash": func(b *board) { b.synchronise(); b.crash() },
		"step back":      func(b *board) { b.step(-9 * time.Hour); b.restart() },
		"step while down": func(b *board) {
			b.check(b.Core.Close())
			b.kill()
			b.now.Wall += 9 * row.Hour
			b.open()
		},
		"reboot with the time": func(b *board) { b.reboot(0, b.wall, true) },
	}
	for _, on := range []string{"readings", "peak"} {
		for name, event := range events {
			t.Run(on+" "+name, func(t *testing.T) {
				b := newBoard(t, readings+view+"CREATE ALERT hot ON "+on+" PER room WHEN temp > 30 FOR INTERVAL '30 minutes' PUBLISH TO 'hot';", noon-3*row.Day, false)
				b.report("x", 31)
				b.wait(10 * time.Minute)
				event(b)
				b.report("x", 32)
				b.wait(19 * time.Minute)
				want(t, "after 29 minutes", b.takeAlerts(), "")
				b.wait(2 * time.Minute)
				want(t, "after 31", b.takeAlerts(), "hot firing")
			})
		}
	}
}

func TestDevicesWithWrongClocks(t *testing.T) {
	b := newBoard(t, strings.Replace(readings, "'s/+'", "'s/+', lateness = '1 hour', timezone = 'Europe/Berlin'", 1)+
		`CREATE MATERIALIZED VIEW v AS SELECT ts, lag(ts) OVER (ORDER BY ts) AS before FROM readings REFRESH WHEN PENDING > 0;`, noon, true)
	for _, ts := range []string{`0`, `"2000-01-01T00:00:07Z"`, `"2036-03-01T12:00:00Z"`, `"2026-03-02T08:00:00Z"`, `"2026-03-01 12:30:00"`} {
		b.send("x", `{"temp":1,"ts":`+ts+`}`)
	}
	want(t, "unset, unset, far ahead, ahead, local", b.rows("SELECT "+minutes("ts")+" FROM readings"), "0; 0; 0; 1200; -30")
	want(t, "counted", b.status().Streams["readings"].BadTimes, 3)
	want(t, "none is late", b.rows("SELECT count(*) FROM v"), "5")
}

func TestAReplayedRetainedMessageIsNoSignOfLife(t *testing.T) {
	b := newBoard(t, readings+quietRoom, noon, true)
	b.report("x", 1)
	b.wait(10 * time.Minute)
	b.restart()
	b.deliver(mqtt.Message{Topic: "s/x", Payload: []byte(`{"temp":2}`), Retained: true})
	b.wait(6 * time.Minute)
	want(t, "alerts", b.takeAlerts(), "quiet/x firing")
	want(t, "last message", b.status().Streams["readings"].LastMessage.UnixMicro(), noon+10*row.Minute)
}

func TestUnseenBoundsGrowAgainAfterAStepBack(t *testing.T) {
	b := newBoard(t, readings+`CREATE CONSTRAINT c ON readings CHECK (temp BETWEEN 0 AND 9) AT MOST 1 ROWS PER INTERVAL '1 hour';`, noon, true)
	b.step(400 * aDay)
	b.report("x", 1)
	b.synchronise()
	b.wait(10 * time.Hour)
	if most := b.query("SELECT count(*) AS n FROM readings", core.Fresh).Unseen[0][0].High; most.I < 11 {
		t.Errorf("at most %v rows after ten silent hours", most)
	}
}

var clockSeeds = flag.Uint64("clock-seeds", 6, "how many histories TestAnyHistoryOfTheClock tries")

// Whatever the clock does, a sensor that keeps reporting is never silent, each view equals its
// SELECT, nothing expires early, and every timer still runs.
func TestAnyHistoryOfTheClock(t *testing.T) {
	const daily = "SELECT time_bucket(INTERVAL '1 day', ts) AS day, count(*) AS n FROM readings GROUP BY day ORDER BY day"
	for seed := range fewerIfShort(*clockSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 5))
			b := newBoard(t, readings+perDay+";"+lastHour+quietRoom+strings.Replace(perDay, "per_day", "kept", 1)+" WITH (retention = '30 days');", 0, false)
			steps := []time.Duration{5 * time.Minute, 7 * time.Hour, 3 * aDay, 3650 * aDay}
			dated := 0
			for range 40 {
				switch r.IntN(9) {
				case 0:
					b.step(steps[r.IntN(len(steps))])
				case 1:
					b.step(-min(steps[r.IntN(len(steps))], time.Duration(b.now.Wall)*time.Microsecond))
				case 2:
					b.suspend(time.Duration(r.IntN(30)) * time.Minute)
				case 3:
					b.crash()
				case 4:
					b.restart()
				case 5:
					b.reboot(time.Minute, []int64{0, b.wall - 3*row.Day}[r.IntN(2)], false)
				case 6, 7:
					b.synchronise()
				}
				if b.report("x", 1); b.now.Wall == b.wall {
					dated++
				}
				b.wait(time.Duration(1+r.IntN(10)) * time.Minute)
				if r.IntN(4) == 0 {
					want(t, "view", b.rows("SELECT * FROM per_day ORDER BY day"), b.rows(daily))
				}
			}
			b.synchronise()
			b.wait(2 * time.Minute)
			want(t, "alerts while it reports", b.takeAlerts(), "")
			want(t, "pending rows", b.status().Views["per_day"].PendingRows, 0)
			want(t, "view", b.rows("SELECT * FROM per_day ORDER BY day"), b.rows(daily))
			want(t, "rolling view", b.rows("SELECT n FROM last_hour"), b.rows("SELECT count(*) FROM readings WHERE ts > now() - INTERVAL '1 hour'"))
			want(t, "rows with true times that are kept", b.rows(fmt.Sprintf("SELECT coalesce(sum(n), 0) >= %d FROM kept WHERE day = DATE '2026-03-01' OR day = DATE '2026-03-02'", dated)), "true")
			b.wait(130 * time.Minute)
			want(t, "alerts once it stops", b.takeAlerts(), "quiet/x firing")
			want(t, "bytes not sent", b.status().Upstream.PendingBytes, 0)
		})
	}
}

func TestACorrectedViewKeepsWhatRetentionDropped(t *testing.T) {
	b := newBoard(t, strings.Replace(readings, "'s/+'", "'s/+', retention = '1 day'", 1)+perDay+";", noon, true)
	for range 100 {
		b.send("x", fmt.Sprintf(`{"temp":1,"pad":"%0500d"}`, 0))
		b.wait(2 * time.Second)
	}
	b.wait(4 * aDay)
	want(t, "rows have left", b.rows("SELECT count(*) < 100 FROM readings"), "true")
	b.reboot(0, 0, false)
	b.report("x", 2)
	b.wait(30 * time.Minute)
	b.synchronise()
	for range 2 {
		want(t, "view", b.rows("SELECT day::DATE, n FROM per_day ORDER BY day"), "2026-03-01 100; 2026-03-05 1")
		b.crash()
	}
}
