// A program of another module, which uses only the public packages.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/clientpush"
)

const schema = `
CREATE STREAM readings (room TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW peaks AS SELECT room, count(*) AS n, max(temp) AS peak FROM readings GROUP BY room;`

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	encoder, err := clientpush.NewEncoder(1, "ts", "temp")
	check(err)
	for _, temp := range []float64{21, 22.5, 20} {
		check(encoder.Add(time.Now(), temp))
	}
	a, err := agent.Open(agent.Options{ConfigFile: os.DevNull, DataDir: os.Args[1], SQL: schema, NoBroker: true})
	check(err)
	check(a.Ingest(context.Background(), agent.Message{Topic: "sensors/cellar", Payload: encoder.Flush()}))
	for result, err := range a.Query(context.Background(), "main", "SELECT * FROM peaks", agent.Fresh) {
		check(err)
		for row := range result.Rows() {
			fmt.Println(row...)
		}
	}
	check(a.Close())
}
