package clientpush_test

import (
	"fmt"
	"log"
	"time"

	"github.com/crocoedge/crocoedge/clientpush"
)

func Example() {
	const boot = 7 // On a device, a random number picked at start.
	encoder, err := clientpush.NewEncoder(boot, "ts", "temp")
	if err != nil {
		log.Fatal(err)
	}
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for i, temp := range []any{21.5, nil, 22.25} {
		if err := encoder.Add(start.Add(time.Duration(i)*time.Minute), temp); err != nil {
			log.Fatal(err)
		}
	}
	payload := encoder.Flush() // Publish this on the stream's topic.

	block, err := clientpush.Parse(payload)
	if err != nil {
		log.Fatal(err)
	}
	temp := block.Columns[1]
	fmt.Println(block.Count, temp.Min, temp.Max, temp.Sum)
	fmt.Println(temp.Values())
	// Output:
	// 3 21.5 22.25 43.75
	// [21.5 <nil> 22.25] <nil>
}
