//go:build integration && linux

package hwtest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const (
	readingsPerBlock = 100
	tolerance        = 0.5
	blockSchema      = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), metric TEXT FROM TOPIC(3), ts TIMESTAMP EVENT TIME, value DOUBLE)
  WITH (topic = 'home/+/+');
CREATE MATERIALIZED VIEW totals AS ` + totalsSelect + ` REFRESH WHEN CHANGE(mean) > 0.5;
CREATE MATERIALIZED VIEW hourly AS
  SELECT room, metric, time_bucket(INTERVAL '1 hour', ts) AS hour,
         count(*) AS n, sum(value) AS total, avg(value) AS mean, min(value) AS low, max(value) AS high
  FROM readings GROUP BY room, metric, hour;`
)

func TestBlocksGiveTheSameViewAndStayUndecoded(t *testing.T) {
	t.Parallel()
	readings := rig.SmartHome(t)
	// June barely moves a room's mean temperature. Spring moves the outdoor mean by degrees.
	june, april := time.Date(2017, 6, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(2017, 4, 1, 0, 0, 0, 0, time.UTC).Unix()
	var history, slight, large []rig.Reading
	for _, r := range readings {
		switch {
		case r.Metric == "Temperature" && r.Unix >= june:
			slight = append(slight, r)
		case r.Metric == "OutdoorTemperature" && r.Unix >= april:
			large = append(large, r)
		default:
			history = append(history, r)
		}
	}
	broker := rig.StartBroker(t)
	device, devices := rig.Dial(t, broker.URL()), encoders{}
	agent := newAgent(t, blockSchema).On(broker).Start()
	send(t, device, devices.blocks(t, history))
	agent.WaitRows("readings", len(history))
	agent.Query("--fresh", "SELECT * FROM totals")
	before := agent.Status()

	slightBlocks := devices.blocks(t, slight)
	send(t, device, slightBlocks)
	agent.WaitRows("readings", len(history)+len(slight))
	stale := agent.Query("--stale", "SELECT * FROM totals")
	requireBoundsHold(t, stale, "(FROM "+rig.SmartHomeSource(t)+" WHERE metric <> 'OutdoorTemperature' OR ts < '2017-04-01')")
	for i, row := range stale.Rows {
		mean, bounds := row[slices.Index(stale.Columns, "mean")].(float64), stale.Bounds[i]["mean"]
		if *bounds[0] < mean-tolerance || *bounds[1] > mean+tolerance {
			t.Fatalf("%v: the mean's bounds [%v, %v] exceed the tolerance", row, *bounds[0], *bounds[1])
		}
	}
	within := agent.Status()
	equal(t, "blocks", within.Streams["readings"].Blocks, before.Streams["readings"].Blocks+len(slightBlocks))
	equal(t, "blocks decoded within the tolerance", within.Streams["readings"].BlocksDecoded, before.Streams["readings"].Blocks)
	equal(t, "refreshes within the tolerance", within.Views["totals"].Refreshes, before.Views["totals"].Refreshes)
	equal(t, "pending rows", within.Views["totals"].PendingRows, len(slight))

	send(t, device, devices.blocks(t, large))
	agent.WaitFor("a refresh beyond the tolerance", func(s rig.Status) bool {
		return s.Views["totals"].Refreshes > within.Views["totals"].Refreshes &&
			s.Streams["readings"].BlocksDecoded > within.Streams["readings"].Blocks
	})
	agent.WaitRows("readings", len(readings))
	agent.Sync()
	requireWholeSmartHome(t, agent)

	fromJSON := newAgent(t, blockSchema)
	fromJSON.Command("replay", "--input", rig.WriteCapture(t, slices.Values(rig.AsJSON(readings)))).Output()
	rig.SameRows(t, "the view from blocks against the view from JSON", "*",
		agent.Table("--fresh", "SELECT * FROM hourly"), fromJSON.Table("--fresh", "SELECT * FROM hourly"))
}

// encoders holds each sensor's encoder, by topic.
type encoders map[string]*clientpush.Encoder

// blocks packs all of the readings.
func (all encoders) blocks(t *testing.T, readings []rig.Reading) (messages []rig.Message) {
	var at time.Time
	for _, r := range readings {
		topic := r.Topic()
		if all[topic] == nil {
			e, err := clientpush.NewEncoder(1, "ts", "value")
			rig.Must(t, err)
			all[topic] = e
		}
		at = time.Unix(r.Unix, 0)
		if err := all[topic].Add(at, r.Value); err != nil {
			t.Fatal(err)
		}
		if all[topic].Len() == readingsPerBlock {
			messages = append(messages, rig.Message{Topic: topic, Payload: all[topic].Flush(), At: at})
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(all)) {
		if all[topic].Len() > 0 {
			messages = append(messages, rig.Message{Topic: topic, Payload: all[topic].Flush(), At: at})
		}
	}
	return messages
}
