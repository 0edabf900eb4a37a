//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// benchIdleHTTP runs two idle agents side by side, of which one has served a request.
func benchIdleHTTP(b *bench) {
	const schema = `CREATE STREAM readings (temp DOUBLE) WITH (topic = 'sensors/+');`
	port := rig.ReservePort(b)
	without, with := rig.NewAgent(b, schema).Start(), rig.NewAgent(b, schema, fmt.Sprint("http.listen=", port)).Start()
	response, err := http.Get(rig.URL("http", port) + "/api/page")
	rig.Must(b, err)
	_, _ = io.Copy(io.Discard, response.Body)
	rig.Must(b, response.Body.Close())
	time.Sleep(15 * time.Second) // The first commit passes, and the connection times out.
	before := [2]rig.Usage{without.Usage(), with.Usage()}
	time.Sleep(time.Minute)
	b.figure("wake-ups without HTTP", float64(without.Usage().Since(before[0]).Switches), "a minute")
	b.figure("wake-ups with HTTP", float64(with.Usage().Since(before[1]).Switches), "a minute")
	b.figure("peak resident memory without HTTP", float64(without.PeakResidentBytes())/megabyte, "MB")
	b.figure("peak resident memory with HTTP", float64(with.PeakResidentBytes())/megabyte, "MB")
}
