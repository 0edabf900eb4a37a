package core_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/agent/internal/fleet"
	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

// network is gateways around one broker, which may hold back, repeat and lose what children send.
type network struct {
	t        *testing.T
	gateways []*gateway
	retained map[string][]byte
	inFlight []mqtt.Message
}

func newNetwork(t *testing.T) *network { return &network{t: t, retained: map[string][]byte{}} }

func (n *network) add(name, schema string, settings ...string) *gateway {
	g := &gateway{t: n.t, dir: n.t.TempDir(), schema: schema, wall: noon, percent: 100, settings: append(settings, "gateway="+name)}
	if len(n.gateways) > 0 {
		g.wall = n.gateways[0].wall
	}
	g.onPublished = func(topic string, payload []byte) {
		n.inFlight = append(n.inFlight, mqtt.Message{Topic: topic, Payload: slices.Clone(payload)})
	}
	g.start()
	n.t.Cleanup(g.kill)
	n.gateways = append(n.gateways, g)
	return g
}

func (n *network) deliver(m mqtt.Message) {
	for _, g := range n.gateways {
		if slices.ContainsFunc(g.Core.Filters(), func(filter string) bool { return mqtt.Match(filter, m.Topic) }) {
			g.deliver(m)
		}
	}
}

// passRequests hands every child what its parent retains.
func (n *network) passRequests() {
	for _, g := range n.gateways {
		g.Core.SendNotices(func(m deltastore.Outgoing) bool {
			n.retained[m.Topic] = m.Payload
			return true
		})
		for topic, payload := range n.retained {
			if strings.HasPrefix(topic, fleet.Prefix) {
				n.deliver(mqtt.Message{Topic: topic, Payload: payload})
			}
		}
	}
}

func (n *network) wait(d time.Duration) {
	for _, g := range n.gateways {
		g.wait(d)
	}
}

// quiesce delivers everything in order, and lets every level of the tree refresh.
func (n *network) quiesce(step time.Duration) {
	for range 2*len(n.gateways) + 1 {
		n.passRequests()
		n.wait(step)
		for len(n.inFlight) > 0 {
			m := n.inFlight[0]
			n.inFlight = n.inFlight[1:]
			n.deliver(m)
		}
	}
}

func children(g *gateway) string {
	var states []string
	for _, child := range g.status().Fleet.Children {
		states = append(states, child.Gateway+" "+child.State)
	}
	slices.Sort(states)
	return strings.Join(states, "; ")
}

const (
	wideReadings = `CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE, big DOUBLE, n BIGINT) WITH (topic = 's/+');
		CREATE TABLE doors (door TEXT FROM TOPIC(2) PRIMARY KEY, side BIGINT) WITH (topic = 'doors/+');`
	everyMinute = " REFRESH WHEN INTERVAL '1 minute' WITH (fleet = true);"
)

var fleetSelects = []string{
	`SELECT room, time_bucket(INTERVAL '10 minutes', ts) AS slot, count(*) AS c, sum(n) AS s, avg(temp) AS m, max(temp) - min(temp) AS span,
		bool_or(n > 7) AS high, avg(n) FILTER (WHERE temp > 21) AS f FROM readings GROUP BY ALL`,
	`SELECT room, stddev(big) AS a, var_pop(temp) AS b, covar_samp(big, temp) AS c, regr_slope(temp, big) AS d, regr_intercept(temp, n) AS e,
		corr(big, n) AS f, regr_r2(temp, n) AS g, regr_sxx(temp, n) AS h FROM readings GROUP BY room`,
	`SELECT arg_max(temp, n) AS a, arg_min_null(temp, n) AS b, first(temp ORDER BY n DESC, ts) AS c, last(room ORDER BY temp) FILTER (WHERE n = 3) AS d,
		any_value(temp ORDER BY n) AS e, var_samp(big) AS f FROM readings`,
	`SELECT n, count(temp) AS c FROM readings GROUP BY n HAVING count(*) > 4`,
	`SELECT side, count(*) AS c, min(door) AS d FROM doors GROUP BY side`,
}

func TestAnyTreeOrderAndDuplicationGiveTheCentralAnswer(t *testing.T) {
	for seed := range fewerIfShort(uint64(4)) {
		random, n, views := rand.New(rand.NewPCG(seed, 9)), newNetwork(t), ""
		for i, query := range fleetSelects {
			views += fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s%s\n", i, query, everyMinute)
		}
		central, root := newGateway(t, wideReadings), n.add("g0", wideReadings+views)
		for i := range 2 + random.IntN(3) {
			n.add(fmt.Sprint("g", i+1), wideReadings, fmt.Sprint("fleet.parent=g", random.IntN(i+1)), "fleet.relay=true", "fleet.report_interval=10m")
		}
		for range 250 {
			at := random.IntN(len(n.gateways))
			g := n.gateways[at]
			m := mqtt.Message{Topic: fmt.Sprintf("doors/%d-%d", at, random.IntN(2))}
			switch choice := random.IntN(40); {
			case choice < 15:
				temp := []any{nil, 20 + float64(at) + random.NormFloat64()}[min(1, random.IntN(6))]
				m.Topic, m.Payload = fmt.Sprint("s/r", random.IntN(3)), fmt.Appendf(nil, `{"ts":%d,"temp":%s,"big":%v,"n":%d}`,
					g.wall-random.Int64N(20)*row.Minute, row.AppendJSON(nil, valueOf(temp)), 1e9+(float64(at)+random.NormFloat64())/100, random.IntN(10))
				fallthrough
			case choice < 20:
				if choice >= 17 {
					m.Payload = fmt.Appendf(nil, `{"side":%d}`, random.IntN(3))
				}
				g.deliver(m)
				central.deliver(m)
			case choice < 25:
				n.passRequests()
				n.wait(61 * time.Second)
				central.wait(61 * time.Second)
			case choice == 25:
				g.crash()
			case choice == 26:
				g.restart()
			case len(n.inFlight) > 0:
				for range min(4, len(n.inFlight)) {
					i, fate := random.IntN(len(n.inFlight)), random.IntN(10)
					if fate > 0 { // or it is lost
						n.deliver(n.inFlight[i])
					}
					if fate < 7 { // or it comes again
						n.inFlight = slices.Delete(n.inFlight, i, i+1)
					}
				}
			}
		}
		n.quiesce(6 * time.Minute)
		for i, query := range fleetSelects {
			got, wanted := root.query(fmt.Sprintf("SELECT * FROM v%d ORDER BY ALL", i), core.Fresh).Rows, central.query(query+" ORDER BY ALL", core.Fresh).Rows
			if !nearlySame(got, wanted) {
				t.Errorf("seed %d, view %d:\n got %s\nwant %s", seed, i, show(got), show(wanted))
			}
		}
		if states := children(root); strings.Count(states, " ok") != strings.Count(states, "g") {
			t.Errorf("seed %d: the children are %s", seed, states)
		}
	}
}

func valueOf(x any) row.Value {
	if x == nil {
		return row.Value{}
	}
	return row.FloatValue(x.(float64))
}

func nearlySame(a, b *row.Batch) bool {
	for i := range min(a.Len(), b.Len()) {
		if !slices.EqualFunc(a.Row(i, nil), b.Row(i, nil), func(x, y row.Value) bool {
			return x == y || x.Type == row.Float && y.Type == row.Float && math.Abs(x.Float()-y.Float()) <= 1e-9*math.Abs(y.Float())
		}) {
			return false
		}
	}
	return a.Len() == b.Len()
}

const fleetMeans = "CREATE MATERIALIZED VIEW means AS SELECT room, avg(temp) AS mean, count(*) AS n FROM readings GROUP BY room"

func TestAReflashAddsHistoryAndReplacesThePresent(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", wideReadings+fleetMeans+everyMinute+"CREATE MATERIALIZED VIEW open AS SELECT count(*) AS n FROM doors"+everyMinute,
		`fleet.children=["a", "b"]`)
	for _, temp := range []int{10, 20} {
		child := n.add("a", wideReadings, "fleet.parent=hq")
		child.measure("k", temp)
		child.deliver(mqtt.Message{Topic: "doors/front", Payload: []byte(`{"side":1}`)})
		n.quiesce(time.Minute)
		n.gateways = n.gateways[:1]
	}
	want(t, "both stores' readings", parent.rows("SELECT * FROM means"), "k 15 2")
	want(t, "one store's doors", parent.rows("SELECT * FROM open"), "1")
	want(t, "children", children(parent), "a ok; a replaced; b missing")
	parent.wait(6 * time.Hour)
	want(t, "children later", children(parent), "a replaced; a stale; b missing")

	n.add("c", wideReadings, "fleet.parent=hq").measure("k", 99)
	n.quiesce(time.Minute)
	want(t, "without a stranger's", parent.rows("SELECT * FROM means"), "k 15 2")
	want(t, "the stranger is named", strings.Contains(parent.status().Fleet.LastError, `"c" is not in fleet.children`), true)
}

func TestAChangedDefinitionOrANewParentStartsAfresh(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+fleetMeans+everyMinute)
	child := n.add("a", readings, "fleet.parent=hq")
	child.measure("k", 10)
	child.measure("k", 30)
	n.quiesce(time.Minute)
	parent.schema = strings.Replace(parent.schema, "GROUP BY", "WHERE temp > 20 GROUP BY", 1)
	parent.restart()
	want(t, "old states", parent.rows("SELECT * FROM means"), "")
	want(t, "the child", children(parent), "a incomplete")
	n.quiesce(time.Minute)
	want(t, "new states", parent.rows("SELECT * FROM means"), "k 30 1")

	parent.schema = strings.Replace(parent.schema, "GROUP BY", "/* the same */ group  by", 1)
	parent.restart()
	want(t, "after a change of spelling", parent.rows("SELECT * FROM means"), "k 30 1")

	n.gateways = n.gateways[1:]
	parent = n.add("hq", parent.schema)
	n.quiesce(time.Minute)
	want(t, "on a new parent", parent.rows("SELECT * FROM means"), "k 30 1")

	parent.schema = readings
	parent.restart()
	n.quiesce(time.Minute)
	want(t, "views left on the child", len(child.status().Views), 0)
}

func TestAFleetViewIsAlertedOnAndExpires(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+`
		CREATE MATERIALIZED VIEW daily AS SELECT date_trunc('day', ts) AS day, avg(temp) AS mean FROM readings GROUP BY day
			REFRESH WHEN CHANGE(mean) > 5 PUBLISH TO 'daily' WITH (fleet = true, retention = '2 days');
		CREATE ALERT hot ON daily WHEN mean > 25 PUBLISH TO 'hot';`)
	child := n.add("a", readings, "fleet.parent=hq", "fleet.report_interval=100h")
	parent.measure("k", 10)
	child.measure("k", 30)
	n.quiesce(time.Minute)
	child.measure("k", 31)
	child.wait(time.Hour)
	want(t, "messages for a change within the tolerance", len(n.inFlight), 0)
	parent.takeAlerts()
	child.measure("k", 49)
	n.quiesce(time.Minute)
	want(t, "the mean", parent.rows("SELECT mean FROM daily"), "30")
	want(t, "the alert", strings.Contains(parent.takeAlerts(), "hot firing"), true)

	held := func() string {
		return parent.rows(fmt.Sprintf("SELECT count(*) FROM %q", parent.status().Fleet.Tables["daily"]))
	}
	n.wait(96 * time.Hour)
	parent.measure("k", 1)
	n.quiesce(time.Minute)
	want(t, "days left", parent.rows("SELECT mean FROM daily"), "1")
	want(t, "states left", held(), "0")
}

func TestAnOutageCostsOneMessage(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+fleetMeans+everyMinute)
	child := n.add("a", readings, "fleet.parent=hq", "fleet.via=up", "outputs.up.url=tcp://127.0.0.1:1")
	link := child.Core.Output("up")
	n.passRequests()
	link.Receive(&mqtt.Message{Topic: link.Filters()[0], Payload: n.retained[link.Filters()[0]]}, nil)
	link.SetProblem(fmt.Errorf("no route"))
	for range 50 {
		child.measure("k", 2)
		child.wait(10 * time.Minute)
	}
	want(t, "messages that wait", link.Pending(), 1)
	link.SetProblem(nil)
	child.wait(time.Second)
	for _, m := range link.Waiting(0, 10) {
		parent.deliver(mqtt.Message{Topic: m.Topic, Payload: m.Payload})
	}
	want(t, "the mean", parent.rows("SELECT * FROM means"), "k 2 50")
}

func TestAChildRefusesWhatItCannotOrMayNotKeep(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+fleetMeans+everyMinute)
	n.add("a", strings.Replace(readings, "temp", "heat", 1), "fleet.parent=hq")
	n.add("b", readings).measure("k", 1)
	n.quiesce(time.Minute)
	want(t, "only the child that opted in", children(parent), "a incomplete")
	want(t, "the cause", strings.Contains(parent.status().Fleet.Children[0].Lacks["means"], `"temp"`), true)

	schema := must(sql.Load([]sql.Source{{Text: readings + fleetMeans + ";"}}))
	for text, cause := range map[string]string{
		"DELETE FROM readings": "only for a materialized view",
		"CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM readings PUBLISH TO 'x'":  "without PUBLISH TO",
		"CREATE MATERIALIZED VIEW v AS SELECT * FROM readings":                             "no aggregate",
		"CREATE MATERIALIZED VIEW v AS SELECT median(temp) AS m FROM readings":             "every value",
		"CREATE MATERIALIZED VIEW v AS SELECT count(DISTINCT room) AS m FROM readings":     "every distinct value",
		"CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM means":                      "only streams and tables",
		"CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM readings a, readings b":   "joins streams",
		"CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM v":                        "unknown",
		`CREATE MATERIALIZED VIEW "../v" AS SELECT count(*) AS n FROM readings`:            "not safe",
		"CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n" + strings.Repeat(" ", 10_000): "at most 8192 bytes",
	} {
		if _, err := sql.BindRequest(schema, text, true); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.80s: got %v, want %q", text, err, cause)
		}
	}
}

func TestALoopOfParentsIsRefused(t *testing.T) {
	n := newNetwork(t)
	a := n.add("a", readings+fleetMeans+everyMinute, "fleet.parent=b")
	n.add("b", readings, "fleet.parent=a", "fleet.relay=true")
	n.quiesce(time.Minute)
	a.measure("k", 1)
	n.quiesce(time.Minute)
	want(t, "the reading", a.rows("SELECT * FROM means"), "k 1 1")
	want(t, "the loop is named", strings.Contains(fmt.Sprint(a.status().Fleet), "own ancestors"), true)
}

func TestDamagedStatesChangeNothing(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+fleetMeans+everyMinute)
	n.add("a", readings, "fleet.parent=hq").measure("k", 4)
	n.passRequests()
	m := n.inFlight[len(n.inFlight)-1]
	var payloads [][]byte
	for size := range m.Payload {
		payloads = append(payloads, m.Payload[:size])
	}
	for column, value := range []row.Value{row.IntValue(1), row.IntValue(-1), row.TextValue("x"), {}} {
		states := must(fleet.ParseStates(m.Payload))
		states.Rows[0][column] = value
		payloads = append(payloads, states.Encode())
	}
	for _, payload := range payloads {
		parent.deliver(mqtt.Message{Topic: m.Topic, Payload: payload})
	}
	want(t, "rows", parent.rows("SELECT * FROM means"), "")
	want(t, "the cause", strings.Contains(parent.status().Fleet.LastError, "no count"), true)
	parent.deliver(m)
	want(t, "rows from the whole message", parent.rows("SELECT * FROM means"), "k 4 1")
}

func TestARollingFleetViewLosesItsGroups(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+"CREATE MATERIALIZED VIEW lately AS SELECT room, max(temp) AS high FROM readings WHERE ts > now() - INTERVAL '1 hour' GROUP BY room"+everyMinute)
	child := n.add("a", readings, "fleet.parent=hq")
	child.measure("k", 9)
	n.quiesce(time.Minute)
	n.wait(30 * time.Minute)
	child.measure("j", 5)
	n.quiesce(time.Minute)
	want(t, "within the hour", parent.rows("SELECT * FROM lately"), "j 5; k 9")
	child.crash()
	n.wait(30 * time.Minute)
	n.quiesce(time.Minute)
	want(t, "after it", parent.rows("SELECT * FROM lately"), "j 5")
}

func TestHiddenStatesAreNotPublished(t *testing.T) {
	g := newGateway(t, readings+"CREATE MATERIALIZED VIEW v AS SELECT room, avg(temp) AS mean FROM readings GROUP BY room REFRESH WHEN PENDING > 0 PUBLISH TO 'v';")
	var rows []string
	g.onPublished = func(_ string, payload []byte) { rows = append(rows, strings.SplitAfter(string(payload), `"row":`)[1]) }
	g.measure("k", 2)
	g.measure("k", 2)
	want(t, "messages", strings.Join(rows, " "), `{"room":"k","mean":2}}`)
	want(t, "the view and its state", g.rows("SELECT *, _count_temp FROM v"), "k 2 2")
}

func TestARebuiltViewShrinksNothingAtTheParent(t *testing.T) {
	n := newNetwork(t)
	parent := n.add("hq", readings+fleetMeans+everyMinute+strings.TrimSuffix(countsByDay, ";")+everyMinute)
	child := n.add("a", expiring, "fleet.parent=hq", "fleet.report_interval=24h")
	n.passRequests()
	for range 6 {
		child.measure("k", 1)
		child.measureAt("k", child.wall-row.Day, 1)
		n.wait(24 * time.Hour)
	}
	n.quiesce(time.Minute)
	child.kill()
	child.check(os.RemoveAll(filepath.Join(child.dir, "data/checkpoints")))
	child.start()
	child.measure("k", 1)
	child.measureAt("k", noon, 1)
	n.quiesce(time.Minute)
	want(t, "a view with no time key", parent.rows("SELECT n FROM means"), "12")
	want(t, "a view by day", parent.rows("SELECT n FROM by_day ORDER BY day"), "1; 2; 2; 2; 2; 2; 1; 1")
}
