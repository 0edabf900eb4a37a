package core_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/row"
)

var damagedStores = flag.Int("damaged", 24, "how many randomly damaged stores to start")

const (
	roomSums    = "SELECT room, count(*) AS n, sum(temp) AS total FROM readings GROUP BY room"
	floorTotals = "SELECT floor, count(*) AS n, max(temp) AS high FROM readings JOIN rooms USING (room) GROUP BY floor"
	floorRooms  = "SELECT floor, count(*) AS n, min(room) AS first FROM rooms GROUP BY floor"
	tagCounts   = "SELECT tag, count(*) AS n FROM tags GROUP BY tag"

	richSchema = readings + `
CREATE TABLE rooms (room TEXT PRIMARY KEY, floor BIGINT);
CREATE TABLE tags (tag BIGINT);
CREATE MATERIALIZED VIEW totals AS ` + roomSums + ` REFRESH WHEN INTERVAL '20 minutes' PUBLISH TO 'v/{room}';
CREATE MATERIALIZED VIEW floors AS ` + floorTotals + ` REFRESH WHEN INTERVAL '30 minutes';
CREATE MATERIALIZED VIEW floor_rooms AS ` + floorRooms + `;
CREATE MATERIALIZED VIEW tag_counts AS ` + tagCounts + ` REFRESH WHEN INTERVAL '7 minutes';
CREATE ALERT odd ON readings PER room WHEN CAST(temp AS BIGINT) % 11 = 0 PUBLISH TO 'odd/{room}';
CREATE ALERT crowded ON floor_rooms PER floor WHEN n > 1 PUBLISH TO 'crowded/{floor}';`
)

// sentRow is a reading, which its temperature identifies.
type sentRow struct {
	room        string
	at, arrival int64
}

// life is a gateway together with all that it was ever told.
type life struct {
	*gateway
	random *rand.Rand
	sent   map[float64]sentRow
	blocks uint64
	// floors has each row that rooms has had, and ids the payload that each id was published with.
	floors map[string]bool
	ids    map[string]string
	// answers are those of the views and tables before any damage.
	answers map[string]string
}

func (l *life) heard(_ string, payload []byte) {
	var m struct{ ID string }
	l.check(json.Unmarshal(payload, &m))
	if earlier, found := l.ids[m.ID]; found && earlier != string(payload) {
		l.t.Errorf("id %s is given to both %s and %s", m.ID, earlier, payload)
	}
	l.ids[m.ID] = string(payload)
}

func (l *life) live(minutes int) {
	for range minutes {
		room := string(rune('a' + l.random.IntN(4)))
		switch l.random.IntN(10) {
		case 0:
			floor := len(l.floors)/8 + l.random.IntN(2)
			l.floors[fmt.Sprint(room, " ", floor)] = true
			l.exec("DELETE FROM rooms WHERE room = '%s'", room)
			l.exec("INSERT INTO rooms VALUES ('%s', %d)", room, floor)
		case 1:
			l.exec("DELETE FROM tags WHERE tag = %d", l.random.IntN(6))
			l.exec("INSERT INTO tags VALUES (%d)", l.random.IntN(6))
		case 2:
			first := float64(len(l.sent))
			for i := range int64(3) {
				l.sent[first+float64(i)] = sentRow{room, l.wall - (2-i)*row.Second, l.wall}
			}
			l.blocks++
			l.send(room, l.block(l.blocks, first, first+1, first+2))
		default:
			l.sent[float64(len(l.sent))] = sentRow{room, l.wall, l.wall}
			l.measure(room, len(l.sent)-1)
		}
		l.wait(time.Minute)
	}
}

var richQueries = []string{"totals", "floors", "floor_rooms", "tag_counts", "rooms", "tags"}

func (l *life) all(relation string) string {
	return l.rows("SELECT * FROM " + relation + " ORDER BY ALL")
}

// newLife leaves a stopped store that has every kind of file. The seed also says how it stopped.
func newLife(t *testing.T, seed uint64) *life {
	l := &life{gateway: newGateway(t, richSchema), random: rand.New(rand.NewPCG(seed, 1)),
		sent: map[float64]sentRow{}, floors: map[string]bool{}, ids: map[string]string{}, answers: map[string]string{}}
	l.onPublished = l.heard
	l.live(130)
	up := filepath.Join(l.dir, "up")
	if seed%2 == 0 { // From here on neither files nor messages leave.
		l.check(os.Rename(up, up+".away"))
		l.check(os.WriteFile(up, nil, 0o600))
		l.published = math.MaxInt64
		l.live(40)
		want(t, "sync fails", l.Sync(t.Context()) != nil, true)
	}
	if seed%4 >= 2 {
		l.charge(5) // The log is no longer compacted.
	}
	l.live(70)
	for _, relation := range richQueries {
		l.answers[relation] = l.all(relation)
	}
	if l.check(l.Core.Commit()); seed%3 == 0 {
		l.check(l.Core.Close())
	}
	if l.kill(); seed%2 == 0 {
		l.check(errors.Join(os.Remove(up), os.Rename(up+".away", up)))
	}
	return l
}

// copied returns a stopped copy.
func (l *life) copied(t *testing.T, seed uint64) *life {
	c := &life{gateway: &gateway{t: t, dir: t.TempDir(), schema: l.schema, wall: l.wall + row.Hour, percent: 100}, random: rand.New(rand.NewPCG(seed, 2)),
		sent: maps.Clone(l.sent), blocks: l.blocks, floors: maps.Clone(l.floors), ids: maps.Clone(l.ids), answers: l.answers}
	c.settings, c.onPublished = []string{"gateway=gw", "upstream.url=" + filepath.Join(c.dir, "up")}, c.heard
	c.check(os.CopyFS(c.dir, os.DirFS(l.dir)))
	return c
}

// storeFiles groups a store's files by their kind.
func (g *gateway) storeFiles() map[string][]string {
	kinds := map[string][]string{}
	g.check(fs.WalkDir(os.DirFS(filepath.Join(g.dir, "data")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			kind, _, _ := strings.Cut(strings.Replace(name, ".", "/", 1), "/")
			kinds[kind] = append(kinds[kind], filepath.Join(g.dir, "data", name))
		}
		return err
	}))
	return kinds
}

// harm damages a file in one of the ways that cards do, and says how.
func harm(random *rand.Rand, path string) string {
	data, _ := os.ReadFile(path)
	used := len(strings.TrimRight(string(data), "\x00"))
	if used == 0 {
		return "was empty"
	}
	at, how := random.IntN(used), "bits flipped"
	switch random.IntN(8) {
	case 0:
		_ = os.Remove(path)
		return "removed"
	case 1:
		data, how = data[:at], "truncated"
	case 2:
		clear(data)
		how = "zeroed"
	case 3, 4:
		clear(data[at&^511 : min(at&^511+512<<random.IntN(4), len(data))])
		how = "pages zeroed"
	default:
		for range 1 + random.IntN(8) {
			data[random.IntN(used)] ^= 1 << random.IntN(8)
		}
	}
	must(0, os.WriteFile(path, data, 0o600))
	return how
}

var (
	statedPeriod = regexp.MustCompile(`^(?:any )?records .*\((?:between (\S+) and|before) (\S+)\)$`)
	statedRows   = regexp.MustCompile(`rows of stream readings(?: from (\S+))? up to (\S+) are lost`)
	statedDay    = regexp.MustCompile(`^readings/dt=(\S+?)/.* may never reach upstream`)
)

// explains reports whether a stated loss covers a row.
func explains(lost []string, r sentRow, upstream bool) bool {
	within := func(period []string, at int64) bool {
		micros := func(text string) int64 { return must(time.Parse(time.RFC3339, text)).UnixMicro() }
		return period != nil && (period[1] == "" || micros(period[1]) <= at) && at <= micros(period[2])
	}
	return slices.ContainsFunc(lost, func(text string) bool {
		day := statedDay.FindStringSubmatch(text)
		return within(statedPeriod.FindStringSubmatch(text), r.arrival) || within(statedRows.FindStringSubmatch(text), r.at) ||
			upstream && (day != nil && day[1] == time.UnixMicro(r.at).UTC().Format(time.DateOnly) || strings.Contains(text, "readings before position"))
	})
}

// requireOnlySent checks that each row was sent and is there once, and that each other is in a stated range. It counts those.
func (l *life) requireOnlySent(where string, rows []reading) (missing int) {
	left, lost := maps.Clone(l.sent), l.status().Store.Lost
	for _, r := range rows {
		if was, found := left[r.Temp]; !found || was.room != r.Room || was.at != r.TS {
			l.t.Fatalf("%s has %v, which was never sent or is there twice", where, r)
		}
		delete(left, r.Temp)
	}
	for temp, r := range left {
		if !explains(lost, r, where == "upstream") {
			l.t.Fatalf("%s lacks reading %v of %v, and says only %q", where, temp, row.TimestampValue(r.at), lost)
		}
	}
	return len(left)
}

type reading struct {
	Room string  `parquet:"room,optional"`
	TS   int64   `parquet:"ts,optional,timestamp(microsecond)"`
	Temp float64 `parquet:"temp,optional"`
}

func (l *life) served() (rows []reading) {
	b := l.query("SELECT room, ts, temp FROM readings", core.Fresh).Rows
	for i := range b.Len() {
		rows = append(rows, reading{b.Cols[0].Texts[i], b.Cols[1].Ints[i], b.Cols[2].Floats[i]})
	}
	return rows
}

func (l *life) synced() (rows []reading) {
	for _, path := range l.upstreamFiles("readings") {
		rows = append(rows, must(parquet.ReadFile[reading](path))...)
	}
	return rows
}

// requireRightViews checks that each view lies between what the rows still held give and what all that were sent give.
func (l *life) requireRightViews() {
	for _, r := range strings.Split(l.all("rooms"), "; ") {
		if r != "" && !l.floors[r] {
			l.t.Fatalf("rooms has %q, which it never had", r)
		}
	}
	want(l.t, "the view of rooms", l.all("floor_rooms"), l.all("("+floorRooms+")"))
	want(l.t, "the view of tags", l.all("tag_counts"), l.all("("+tagCounts+")"))
	sent := []string{"('none', 0)"}
	for temp, r := range l.sent {
		sent = append(sent, fmt.Sprintf("('%s', %v)", r.room, temp))
	}
	all := "(VALUES " + strings.Join(sent, ", ") + ") AS readings (room, temp)"
	for view, v := range map[string][3]string{"totals": {roomSums, "room", "total"}, "floors": {floorTotals, "floor", "high"}} {
		exceeding := func(more, less string) string {
			return l.rows(fmt.Sprintf("SELECT * FROM %s a LEFT JOIN %s b USING (%s) WHERE b.n IS NULL OR a.n > b.n OR a.%[4]s > b.%[4]s", more, less, v[1], v[2]))
		}
		want(l.t, view+" beyond all that was sent", exceeding(view, "("+strings.Replace(v[0], "readings", all, 1)+")"), "")
		want(l.t, "what is held beyond "+view, exceeding("("+v[0]+")", view), "")
	}
}

func (g *gateway) repair(dryRun bool) (found *report.Repair) {
	g.Core.Repair(dryRun, func(r *report.Repair, err error) {
		found = r
		g.check(err)
	})
	g.settle()
	return found
}

func (l *life) survive(repairs bool) (missing int) {
	l.start()
	l.t.Cleanup(l.kill)
	if repairs {
		l.repair(false)
		if again := l.repair(true); !again.Sound() {
			l.t.Fatalf("after a repair, %q are damaged and %q is lost", again.Damaged, again.Lost)
		}
	}
	for _, relation := range richQueries {
		if got := l.all(relation); got != l.answers[relation] && len(l.status().Store.Lost) == 0 {
			l.t.Fatalf("%s is %s and not %s, but nothing is reported", relation, got, l.answers[relation])
		}
	}
	missing = l.requireOnlySent("the stream", l.served())
	l.requireRightViews()
	if missing > 0 && len(l.query("SELECT count(*) FROM readings", core.Fresh).Warnings) == 0 {
		l.t.Fatal("an answer lacks rows, and has no warning")
	}

	// Damage to a part that nothing has read is found later, unless a repair has looked for it.
	aside := len(l.storeFiles()["damaged"])
	foundMore := func() bool {
		before := aside
		aside = len(l.storeFiles()["damaged"])
		return aside > before && !repairs
	}
	if l.random.IntN(2) == 0 {
		l.crash()
	}
	l.live(20)
	if err := l.Sync(l.t.Context()); err != nil && !strings.Contains(err.Error(), "may never reach upstream") {
		l.t.Fatal(err)
	}
	l.check(l.Sync(l.t.Context()))
	l.requireOnlySent("upstream", l.synced())
	if now := l.requireOnlySent("the stream", l.served()); !foundMore() {
		want(l.t, "rows missing after more have come", now, missing)
	}
	lost, totals := l.status().Store.Lost, l.all("totals")
	if l.restart(); !foundMore() {
		want(l.t, "losses after a restart", strings.Join(l.status().Store.Lost, "\n"), strings.Join(lost, "\n"))
	}
	want(l.t, "pending rows", l.pending("totals")+l.pending("floors"), 0)
	want(l.t, "the view after a restart", l.all("totals"), totals)
	l.requireRightViews()
	return missing
}

func TestRandomlyDamagedStores(t *testing.T) {
	lives := make([]*life, min(12, 2+*damagedStores/40))
	for i := range lives {
		lives[i] = newLife(t, uint64(3*i+i/4))
	}
	started, harmed, hits := 0, 0, map[string]int{}
	for seed := range fewerIfShort(uint64(*damagedStores)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := lives[seed%uint64(len(lives))].copied(t, seed)
			started++
			files := l.storeFiles()
			kinds := append(slices.Sorted(maps.Keys(files)), "log", "log", "base")
			for range 1 + l.random.IntN(2) + 3*l.random.IntN(2) {
				kind := kinds[l.random.IntN(len(kinds))]
				path := files[kind][l.random.IntN(len(files[kind]))]
				how := harm(l.random, path)
				defer func() {
					if t.Failed() {
						t.Log(strings.TrimPrefix(path, l.dir), how)
					}
				}()
				hits[kind]++
			}
			if l.survive(l.random.IntN(3) == 0) > 0 {
				harmed++
			}
		})
	}
	t.Logf("%d of %d stores lost rows; files damaged: %v", harmed, started, hits)
	if !t.Failed() && started >= 100 && (harmed < started/5 || hits["outbox"] == 0 || hits["outgoing"] == 0 || hits["checkpoints"] == 0) {
		t.Error("too little was damaged to show anything")
	}
}
