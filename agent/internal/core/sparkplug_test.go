package core_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/internal/report"
	"github.com/crocoedge/crocoedge/internal/sql"
	"github.com/crocoedge/crocoedge/mqtt"
)

func sparkStream(name, filter, options string) string {
	return fmt.Sprintf(`CREATE STREAM %s (group_id TEXT, node TEXT, device TEXT, metric TEXT, time TIMESTAMP EVENT TIME,
		value DOUBLE, text TEXT, is_historical BOOLEAN) WITH (topic = '%s', format = 'sparkplug'%s);`, name, filter, options)
}

var (
	listening = sparkStream("m", "spBv1.0/#", "")
	asking    = sparkStream("m", "spBv1.0/#", ", rebirth = true")
)

func (g *gateway) metrics() string {
	g.t.Helper()
	return g.rows(`SELECT metric, value FROM m WHERE metric <> 'bdSeq'`)
}

func (g *gateway) sparkStatus() report.StreamStatus { return g.status().Streams["m"] }

func TestSparkplugValues(t *testing.T) {
	table := pbVarint(1, 2) + pbBytes(2, "a") + pbBytes(2, "b") + pbVarint(3, spInt8) + pbVarint(3, spString) +
		pbBytes(4, pbBytes(1, pbVarint(1, 255)), pbBytes(1, pbBytes(6, `"`))) + pbBytes(4, pbBytes(1), pbBytes(1, pbBytes(6, "y")))
	cases := []struct {
		datatype    uint64
		sent, value string
		text        string
	}{
		{spInt8, spInt(0xfb), "-5", "NULL"},
		{spInt8, spInt(0xfffffffb), "-5", "NULL"},
		{spInt16, spInt(0x8000), "-32768", "NULL"},
		{spInt32, pbVarint(10, math.MaxUint64), "-1", "NULL"},
		{spInt64, spLong(1 << 63), "-9223372036854775808", "NULL"},
		{spUInt8, spInt(251), "251", "NULL"},
		{spUInt32, spInt(math.MaxUint32), "4294967295", "NULL"},
		{spUInt32, spLong(math.MaxUint32), "4294967295", "NULL"},
		{spUInt64, spLong(math.MaxUint64), "18446744073709551615", "NULL"},
		{spFloat, spSingle(21.1), "21.1", "NULL"},
		{spFloat, spSingle(float32(math.NaN())), "NULL", "NULL"},
		{spDouble, spReal(0.30000000000000004), "0.30000000000000004", "NULL"},
		{spBoolean, pbVarint(14, 1), "1", "NULL"},
		{spInt32, pbVarint(7, 1) + spInt(0), "NULL", "NULL"},
		{spString, pbBytes(15, "12"), "NULL", "12"},
		{spString, pbBytes(15, "a\xffb"), "NULL", "a\uFFFDb"},
		{spDateTime, spLong(86_400_123), "86400123", "1970-01-02T00:00:00.123Z"},
		{spBytes, pbBytes(16, "\x00\xff"), "NULL", "00ff"},
		{spInt16Array, pbBytes(16, "\xff\xff\x01\x02"), "NULL", "[-1,513]"},
		{spUInt64Array, pbBytes(16, strings.Repeat("\xff", 8)), "NULL", "[18446744073709551615]"},
		{spFloatArray, pbBytes(16, "\xa4\x70\x9d\x3f\x00\x00\xc0\x7f"), "NULL", "[1.23,null]"},
		{spBooleanArray, pbBytes(16, "\x09\x00\x00\x00\xa0\x80"), "NULL", "[true,false,true,false,false,false,false,false,true]"},
		{spStringArray, pbBytes(16, "a\x00\x00b\x00"), "NULL", `["a","","b"]`},
		{spDateTimeArray, pbBytes(16, "\x01\x00\x00\x00\x00\x00\x00\x00"), "NULL", `["1970-01-01T00:00:00.001Z"]`},
		{spDataSet, pbBytes(17, table), "NULL", `{"columns":["a","b"],"rows":[[-1,"\""],[null,"y"]]}`},
	}
	g := newGateway(t, `CREATE STREAM m (metric TEXT, value TEXT, text TEXT) WITH (topic = 'spBv1.0/plant/+/n', format = 'sparkplug')`)
	var birth, data string
	for i, c := range cases {
		birth += spMetric(spNamed(fmt.Sprint(i), c.datatype), spAlias(uint64(i)), c.sent)
		data += spMetric(spAlias(uint64(i)), c.sent)
	}
	g.spark("NBIRTH/n", birth)
	g.restart()
	g.spark("NDATA/n", data)
	for i, c := range cases {
		one := c.value + " " + c.text + " ."
		want(t, fmt.Sprint("case ", i), g.rows(fmt.Sprintf(`SELECT value, text, '.' FROM m WHERE metric = '%d'`, i)), one+"; "+one)
	}
}

func TestSparkplugColumnsAndTimes(t *testing.T) {
	g := newGateway(t, listening+`
		CREATE STREAM whole (metric TEXT, value BIGINT) WITH (topic = 'spBv1.0/#', format = 'sparkplug') WHERE metric = 'count';
		CREATE STREAM flags (metric TEXT, lit BOOLEAN FROM '$.value') WITH (topic = 'spBv1.0/#', format = 'sparkplug') WHERE metric = 'on';
		CREATE TABLE latest (metric TEXT PRIMARY KEY, value DOUBLE) WITH (topic = 'spBv1.0/+/DDATA/#', format = 'sparkplug');`)
	g.spark("NBIRTH/n", spMetric(spNamed("count", spInt64), spLong(1<<53+1)))
	g.spark("DBIRTH/n/d", spMetric(spNamed("on", spBoolean), spAlias(1), pbVarint(14, 0)))
	g.wait(time.Minute)
	g.spark("DDATA/n/d", spMetric(spAlias(1), pbVarint(3, uint64(noon/1000+1)), pbVarint(5, 1), pbVarint(14, 1)))
	want(t, "rows", g.rows(`SELECT group_id, node, device, metric, epoch_ms(time) % 3600000, is_historical FROM m`),
		"plant n NULL count 0 false; plant n d on 0 false; plant n d on 1 true")
	want(t, "BIGINT", g.rows(`SELECT value FROM whole`), "9007199254740993")
	want(t, "BOOLEAN", g.rows(`SELECT lit FROM flags`), "false; true")
	want(t, "DOUBLE", g.rows(`SELECT count(*) FROM m WHERE metric = 'on' AND value IN (0, 1)`), "2")
	want(t, "table", g.rows(`SELECT metric FROM latest WHERE value = 1`), "on")
}

func TestSparkplugTemplatesGiveTheirMembers(t *testing.T) {
	g := newGateway(t, listening)
	motor := func(rpm string) string { return pbBytes(18, spMetric(pbBytes(1, "motor"), pbBytes(18, spMetric(rpm)))) }
	g.spark("NBIRTH/n", spMetric(spNamed("Pump", spTemplate), pbBytes(18, pbVarint(5, 1), spDeclare("x", 9, 0))),
		spMetric(spNamed("p1", spTemplate), spAlias(1), motor(spNamed("rpm", spInt16)+spInt(3))))
	g.crash()
	g.spark("NDATA/n", spMetric(spAlias(1), motor(pbBytes(1, "rpm")+spInt(0xffff))))
	want(t, "rows", g.rows(`SELECT metric, value::BIGINT FROM m`), "p1/motor/rpm 3; p1/motor/rpm -1")
}

func TestSparkplugDataWaitsForItsBirth(t *testing.T) {
	g := newGateway(t, listening)
	g.spark("DDATA/n/d", spChange(1, 1.5), spMetric(pbBytes(1, "named"), spReal(2.5)), spChange(7, 0), spChange(2, 0))
	want(t, "before", g.metrics(), "named 2.5")
	want(t, "waiting", g.sparkStatus().WaitingRows, 3)
	g.wait(time.Minute)
	g.crash()
	g.spark("NBIRTH/n", spSeq(0), spDeclare("other", 1, 3.5))
	g.spark("DBIRTH/n/d", spSeq(1), spDeclare("temp", 1, 4.5), spMetric(spNamed("label", spString), spAlias(2)))
	g.restart()
	want(t, "after", g.metrics(), "named 2.5; other 3.5; temp 1.5; temp 4.5; label NULL")
	want(t, "its own time", g.rows(`SELECT epoch_ms(time) FROM m WHERE value = 1.5`), fmt.Sprint(noon/1000))
	want(t, "an unknown alias and one of another type", g.sparkStatus().LostRows, 2)

	g.spark("DDATA/n/d", spSeq(2), spChange(8, 0))
	g.wait(59 * time.Minute)
	want(t, "still waiting", g.sparkStatus().WaitingRows, 1)
	g.wait(3 * time.Minute)
	g.crash()
	want(t, "expired", g.sparkStatus().LostRows, 3)
	want(t, "waiting", g.sparkStatus().WaitingRows, 0)
	want(t, "commands", len(g.commands()), 0)
}

func TestSparkplugKeepsOnlySoMuch(t *testing.T) {
	g := newGateway(t, listening)
	large := spMetric(spAlias(1), pbBytes(15, strings.Repeat("x", 300<<10)))
	g.spark("NDATA/small", spChange(1, 0.5))
	for range 5 {
		g.spark("NDATA/n", large)
	}
	want(t, "lost to the node's limit", g.sparkStatus().LostRows, 2)
	for i := range 20 {
		g.spark(fmt.Sprint("NDATA/n", i), large)
	}
	want(t, "waiting", g.sparkStatus().WaitingRows, 14)
	want(t, "lost", g.sparkStatus().LostRows, 12)
	g.spark("NBIRTH/small", spDeclare("a", 1, 1.5))
	want(t, "the modest node's data", g.metrics(), "a 0.5; a 1.5")
}

func TestSparkplugDeathsEndBirths(t *testing.T) {
	g := newGateway(t, listening)
	g.spark("NBIRTH/n", spSession(4), spDeclare("a", 1, 0.5))
	g.spark("DBIRTH/n/d", spDeclare("b", 2, 1.5))
	g.restart()
	g.spark("NDEATH/n", spSession(3))
	g.spark("NDATA/n", spChange(1, 2.5))
	g.spark("DDEATH/n/d")
	g.spark("DDATA/n/d", spChange(2, 3.5))
	g.spark("NDEATH/n", spSession(4))
	g.restart()
	g.spark("NDATA/n", spChange(1, 4.5))
	want(t, "rows", g.metrics(), "a 0.5; b 1.5; a 2.5")
	want(t, "waiting", g.sparkStatus().WaitingRows, 2)
}

func TestSparkplugRebirthRequests(t *testing.T) {
	g := newGateway(t, asking)
	g.spark("NDATA/n", spChange(1, 0.5))
	sent, millis := g.commands(), noon/1000
	if len(sent) != 1 || sent[0].Topic != "spBv1.0/plant/NCMD/n" || sent[0].Retain {
		t.Fatalf("sent %v", sent)
	}
	want(t, "payload", string(sent[0].Payload),
		spTime(millis)+spMetric(pbBytes(1, "Node Control/Rebirth"), pbVarint(3, uint64(millis)), pbVarint(4, spBoolean), pbVarint(14, 1)))
	g.deliver(mqtt.Message{Topic: sent[0].Topic, Payload: sent[0].Payload})
	g.spark("DCMD/n/d", spDeclare("a", 1, 9))
	g.deliver(mqtt.Message{Topic: "spBv1.0/STATE/scada", Payload: []byte(`{"online":true}`)})
	g.deliver(mqtt.Message{Topic: "spBv1.0/plant/NBIRTH/n"})
	want(t, "rows and rejects", g.sparkStatus().Rows+g.sparkStatus().Rejected, 0)

	var asked []int
	for second := 10; second <= 220; second += 10 {
		if g.wait(10 * time.Second); second == 100 {
			g.restart()
		}
		g.spark("NDATA/n", spChange(1, 0.5))
		for range g.commands() {
			asked = append(asked, second)
		}
	}
	want(t, "seconds of further requests", fmt.Sprint(asked), "[30 90 210]")
	g.spark("NBIRTH/n", spDeclare("a", 1, 0.5))
	g.wait(2 * time.Hour)
	want(t, "after the birth", len(g.commands()), 0)

	for i := range 30 {
		g.spark(fmt.Sprint("NDATA/n", i), spChange(1, 0.5))
	}
	g.wait(950 * time.Millisecond)
	want(t, "in the first second", len(g.commands()), 10)
	g.wait(time.Hour)
	want(t, "afterwards", len(g.commands()), 20)
}

func TestSparkplugGaps(t *testing.T) {
	for _, c := range []struct {
		name   string
		seqs   []int
		missed int64
	}{
		{"wrap", []int{255, 0, 1}, 0},
		{"reordered over the wrap", []int{0, 255, 1}, 0},
		{"repeats", []int{255, 255, 0, 250, 1}, 0},
		{"lost over the wrap", []int{1, 2}, 2},
		{"a long outage", []int{199, 200, 201}, 200},
	} {
		g := newGateway(t, asking)
		g.spark("NBIRTH/n", spSeq(254), spDeclare("a", 1, 0))
		g.restart()
		for _, seq := range c.seqs {
			g.spark("NDATA/n", spSeq(seq), spChange(1, 0))
		}
		g.wait(4 * time.Second)
		want(t, c.name+": early requests", len(g.commands()), 0)
		g.wait(2 * time.Second)
		want(t, c.name+": requests", int64(len(g.commands())), min(c.missed, 1))
		want(t, c.name+": missed", g.sparkStatus().MessagesMissed, c.missed)
		want(t, c.name+": rows", g.sparkStatus().Rows, int64(1+len(c.seqs)))
	}
}

func TestSparkplugDeviceBirthMayOvertakeItsNodes(t *testing.T) {
	g := newGateway(t, listening)
	g.spark("DBIRTH/n/d", spSeq(1), spDeclare("b", 2, 0.5))
	g.spark("NBIRTH/n", spSeq(0), spSession(0))
	g.spark("DDATA/n/d", spSeq(2), spChange(2, 1.5))
	g.wait(time.Minute)
	g.spark("NBIRTH/n", spSeq(0), spSession(0))
	g.spark("DDATA/n/d", spSeq(1), spChange(2, 2.5))
	want(t, "rows", g.metrics(), "b 0.5; b 1.5")
	want(t, "missed", g.sparkStatus().MessagesMissed, 0)
}

func TestSparkplugNarrowFilters(t *testing.T) {
	g := newGateway(t, sparkStream("m", "spBv1.0/plant/DDATA/n/d", ", rebirth = true")+sparkStream("quiet", "spBv1.0/plant/NDATA/other", ""))
	for _, topic := range []string{"NBIRTH/n", "NDEATH/n", "DBIRTH/n/d", "DDEATH/n/d", "NBIRTH/other"} {
		want(t, "subscribed to "+topic, slices.Contains(g.Core.Filters(), "spBv1.0/plant/"+topic), true)
	}
	g.spark("NBIRTH/n", spSeq(0), spDeclare("a", 1, 0.5))
	g.spark("DBIRTH/n/d", spSeq(2), spDeclare("b", 2, 1.5))
	g.spark("DDATA/n/d", spSeq(9), spChange(2, 2.5))
	g.spark("NDATA/other", spChange(1, 3.5))
	g.wait(time.Minute)
	want(t, "rows", g.metrics(), "b 2.5")
	want(t, "commands", len(g.commands()), 0)
	want(t, "missed", g.sparkStatus().MessagesMissed, 0)
	want(t, "unmatched", g.status().Broker.Unmatched, 0)
	want(t, "waiting", g.status().Streams["quiet"].WaitingRows, 1)

	g.schema = readings
	g.restart()
	for key := range g.store.Each("sparkplug/") {
		t.Errorf("%s is left with no stream to read it", key)
	}
}

func TestSparkplugRejects(t *testing.T) {
	deep := spDeclare("x", 1, 0)
	for range 100 {
		deep = spMetric(pbBytes(1, "t"), pbBytes(18, deep))
	}
	g := newGateway(t, listening)
	for i, c := range []struct{ topic, payload, cause string }{
		{"NDATA/n", `{"temp":1}`, "cannot have wire type"},
		{"NDATA/n", spDeclare("a", 1, 1) + "\x12\xff\xff\xff\xff\x0f", "field 2 at byte 25 is cut short"},
		{"NDATA/n", spMetric(spReal(1)), "neither a name nor an alias"},
		{"NDATA/n", deep, "deeper than 16"},
		{"NDATA/n", strings.Repeat(spChange(1, 1), 20_001), "more than 20000 metrics"},
		{"NDATA/n", spDeclare(strings.Repeat("x", 513), 1, 1), "longer than 512"},
		{"NDATA/n", spMetric(spNamed("a", spInt16Array), pbBytes(16, "abc")), "has 3 bytes"},
		{"NDATA/n", spMetric(spNamed("a", spBooleanArray), pbBytes(16, "\xff\xff\xff\xffa")), "shorter than its count"},
		{"NDATA/n", spMetric(spNamed("a", spBooleanArray), pbBytes(16, "\x00\x00\x20\x00", strings.Repeat("\x00", 1<<18))), "more than 8 MiB"},
		{"NBIRTH/n", spChange(1, 1), "has no name"},
		{"DDATA/n", spChange(1, 1), "5 levels, not 4"},
		{"DATA/n", spChange(1, 1), "not a type"},
	} {
		g.spark(c.topic, c.payload)
		if rejects := g.status().Rejects; len(rejects) != i+1 || !strings.Contains(rejects[i].Cause, c.cause) {
			t.Fatalf("want a reject for %q, got %+v", c.cause, rejects[max(0, len(rejects)-1):])
		}
	}
	want(t, "rows", g.sparkStatus().Rows+g.sparkStatus().WaitingRows, 0)
}

func TestSparkplugUnreadableBirthEndsTheOldOne(t *testing.T) {
	for _, bad := range []mqtt.Message{{Payload: []byte("\x12")}, {Oversize: 2 << 20}} {
		g := newGateway(t, listening)
		g.spark("NBIRTH/n", spDeclare("a", 1, 0.5))
		bad.Topic = "spBv1.0/plant/NBIRTH/n"
		g.deliver(bad)
		g.spark("NDATA/n", spChange(1, 1.5))
		want(t, "rows", g.metrics(), "a 0.5")
		want(t, "rejected", g.sparkStatus().Rejected, 1)
	}
}

// Whatever is reborn, killed or resent, each reading is stored once and under its name of the time.
func TestSparkplugSurvivesCrashes(t *testing.T) {
	random, g := rand.New(rand.NewPCG(4, 4)), newGateway(t, listening)
	var wanted []string
	names, seq, born := []string{"a", "b", "c"}, 50, false
	for step := range 400 {
		x := float64(step) + 0.5
		switch choice := random.IntN(20); {
		case step == 30 || born && choice == 0:
			if born {
				random.Shuffle(3, func(i, j int) { names[i], names[j] = names[j], names[i] })
			}
			g.spark("NBIRTH/n", spSeq(0), spSession(1))
			g.spark("DBIRTH/n/d", spSeq(1), spDeclare(names[0], 0, 0), spDeclare(names[1], 1, 0), spDeclare(names[2], 2, 0))
			seq, born = 2, true
		case choice == 1:
			g.crash()
		case choice == 2:
			g.restart()
		case choice < 6:
			g.wait(6 * time.Second)
		default:
			g.spark("DDATA/n/d", spSeq(seq), spChange(uint64(step%3), x))
			wanted, seq = append(wanted, fmt.Sprint(names[step%3], " ", x)), seq+1
		}
	}
	want(t, "rows", g.rows(`SELECT metric, value FROM m WHERE value > 0 AND metric <> 'bdSeq'`), strings.Join(wanted, "; "))
	want(t, "lost and missed", g.sparkStatus().LostRows+g.sparkStatus().MessagesMissed, 0)
}

func TestSparkplugSchemaMistakes(t *testing.T) {
	for schema, cause := range map[string]string{
		`(value DOUBLE) WITH (topic = 'a/#', rebirth = true)`:                          "has no births",
		`(value DOUBLE) WITH (topic = 'spBv1.0/g/DDATA/+', format = 'sparkplug')`:      "matches no Sparkplug birth or data",
		`(temp DOUBLE) WITH (topic = 'spBv1.0/#', format = 'sparkplug')`:               "the fields of sparkplug are",
		`(value DOUBLE) WITH (topic = 'spBv1.0/#', format = 'sparkplug', rebirth = 2)`: "cannot be",
	} {
		if _, err := sql.Load([]sql.Source{{Name: "schema", Text: "CREATE STREAM s " + schema}}); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: got %v, want %q", schema, err, cause)
		}
	}
}
