package agent_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/crocoedge/crocoedge/agent"
)

const schema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), temp DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW peaks AS SELECT room, max(temp) AS peak FROM readings GROUP BY room REFRESH WHEN PENDING > 0;
CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM readings REFRESH WHEN INTERVAL '1 hour';
CREATE ALERT overheat ON readings PER room WHEN temp > 30 PUBLISH TO 'alerts/{room}';`

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// open starts an agent with no broker, on a store that stop removes.
func open() (a *agent.Agent, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	a, err = agent.Open(agent.Options{ConfigFile: os.DevNull, DataDir: dir, SQL: schema, NoBroker: true, Set: []string{"power.source=none", "power.busy_wait=0"}})
	check(err)
	return a, func() { check(errors.Join(a.Close(), os.RemoveAll(dir))) }
}

func reading(room string, temp float64) agent.Message {
	return agent.Message{Topic: "sensors/" + room, Payload: fmt.Appendf(nil, `{"temp":%v}`, temp)}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	a, err := agent.Open(agent.Options{ConfigFile: os.DevNull, DataDir: dir, SQL: schema, NoBroker: true})
	check(err)
	defer a.Close()

	check(a.Ingest(ctx, reading("kitchen", 21.5), reading("kitchen", 23), reading("cellar", 9)))
	for result, err := range a.Query(ctx, "example", "SELECT * FROM peaks ORDER BY room", agent.Fresh) {
		check(err)
		for row := range result.Rows() {
			fmt.Println(row...)
		}
	}
	// Output:
	// cellar 9
	// kitchen 23
}

func ExampleAgent_Ingest() {
	a, stop := open()
	defer stop()

	err := a.Ingest(context.Background(), reading("kitchen", 21), agent.Message{Topic: "doors/front"})
	fmt.Println(errors.Is(err, agent.ErrRejected))
	fmt.Println(err)
	// Output:
	// true
	// not every message was taken: 1 of 2 were rejected, first message 2, on "doors/front": no stream or table reads that topic
}

func ExampleResult_Bounds() {
	ctx := context.Background()
	a, stop := open()
	defer stop()

	for _, freshness := range []agent.Freshness{agent.Fresh, agent.Stale} {
		check(a.Ingest(ctx, reading("kitchen", 21), reading("cellar", 9)))
		for result, err := range a.Query(ctx, "example", "SELECT n FROM totals", freshness) {
			check(err)
			low, high := result.Bounds(0, 0)
			for row := range result.Rows() {
				fmt.Println("stored", row[0], "exact", result.Exact(), "truly", low, "to", high)
			}
		}
	}
	// Output:
	// stored 2 exact true truly 2 to 2
	// stored 2 exact false truly 4 to 4
}

func ExampleClient_SubscribeAlerts() {
	ctx := context.Background()
	a, stop := open()
	defer stop()

	alerts, err := a.SubscribeAlerts(ctx)
	check(err)
	check(a.Ingest(ctx, reading("kitchen", 31), reading("kitchen", 25)))
	for alert, err := range alerts {
		check(err)
		if fmt.Println(alert.Name, alert.Firing, alert.Key["room"], alert.Row["temp"]); !alert.Firing {
			break
		}
	}
	// Output:
	// overheat true kitchen 31
	// overheat false kitchen 25
}

func ExampleClient_SubscribeView() {
	ctx := context.Background()
	a, stop := open()
	defer stop()

	changes, err := a.SubscribeView(ctx, "peaks")
	check(err)
	check(a.Ingest(ctx, reading("kitchen", 21)))
	for change, err := range changes {
		check(err)
		fmt.Println(change.Deleted, change.Row)
		if change.Row["peak"] == 24.0 {
			break
		} else if !change.Deleted {
			check(a.Ingest(ctx, reading("kitchen", 24)))
		}
	}
	// Output:
	// false map[peak:21 room:kitchen]
	// true map[peak:21 room:kitchen]
	// false map[peak:24 room:kitchen]
}

func ExampleClient_Query_intermittent() {
	ctx := context.Background()
	a, stop := open()
	defer stop()

	const standing = `INTERMITTENT SNAPSHOT SELECT count(*) AS n FROM readings INTERVAL '20 milliseconds' TERMINATE ON n >= 2`
	for result, err := range a.Query(ctx, "example", standing, agent.ByTier) {
		check(err)
		for row := range result.Rows() {
			fmt.Println(row...)
		}
		check(a.Ingest(ctx, reading("kitchen", 21)))
	}
	// Output:
	// 0
	// 1
	// 2
}
