package device_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/clientpush/device"
)

// printer stands in for a broker. pahotransport.Dial connects to a real one.
type printer struct{}

func (printer) Subscribe(context.Context, string, func([]byte)) error { return nil }

func (printer) Publish(_ context.Context, topic string, payload []byte) error {
	block, err := clientpush.Parse(payload)
	if err != nil {
		return err
	}
	temp := block.Columns[1]
	values, _ := temp.Values()
	fmt.Println(topic, "block", block.Seq, "from", temp.Min, "to", temp.Max, values)
	return nil
}

func Example() {
	ctx := context.Background()
	sensor, err := device.New(ctx, printer{}, device.Config{
		Topic: "sensors/cellar/env", Fields: []string{"ts", "temp"}, Streams: []string{"readings"}, Hold: time.Hour,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, temp := range []float64{11.5, 11.25, 12} {
		if err := sensor.Add(time.Now(), temp); err != nil {
			log.Fatal(err)
		}
	}
	if err := sensor.Flush(ctx); err != nil { // The summary goes, and the readings are held.
		log.Fatal(err)
	}
	if err := sensor.Close(ctx); err != nil { // The readings go.
		log.Fatal(err)
	}
	// Output:
	// sensors/cellar/env block 0 from 11.25 to 12 []
	// sensors/cellar/env block 0 from 11.25 to 12 [11.5 11.25 12]
}
