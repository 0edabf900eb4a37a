// Sensor plays a pump whose bearing fails, and sends its readings as blocks.
package main

import (
	"context"
	"flag"
	"log"
	"math"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/crocoedge/crocoedge/clientpush/device"
	"github.com/crocoedge/crocoedge/clientpush/device/pahotransport"
)

const (
	period          = 100 * time.Millisecond
	steady, failing = 3000, 50 // readings
)

func main() {
	broker := flag.String("broker", "tcp://127.0.0.1:1883", "the gateway's broker")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	err := play(ctx, *broker)
	cancel()
	if err != nil {
		log.Fatal(err)
	}
}

// play sends the last five minutes without waiting. A real sensor would call Add as it measures.
func play(ctx context.Context, broker string) error {
	link, err := pahotransport.Dial(ctx, paho.NewClientOptions().AddBroker(broker))
	if err != nil {
		return err
	}
	defer link.Close()
	sensor, err := device.New(ctx, link, device.Config{
		Topic: "vibration/pump-1", Fields: []string{"ts", "velocity"}, Streams: []string{"vibration"},
	})
	if err != nil {
		return err
	}
	start := time.Now().Add(-(steady + failing) * period)
	for i := range steady + failing {
		velocity := 2 + 0.3*math.Sin(float64(i))
		if i >= steady {
			velocity += 7
		}
		if err := sensor.Add(start.Add(time.Duration(i)*period), math.Round(100*velocity)/100); err != nil {
			return err
		}
	}
	return sensor.Close(ctx)
}
