//go:build linux

package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// benchUploadSize counts the bytes of Open Smart Home's files, when they go up as the readings come.
func benchUploadSize(b *bench) {
	messages := rig.AsJSON(rig.SmartHome(b))
	capture, readings := rig.WriteCapture(b, slices.Values(messages)), float64(len(messages))
	var overMQTT float64
	for _, m := range messages {
		// A QoS 1 PUBLISH has a fixed header, a topic length and a packet id. Its PUBACK is left out.
		overMQTT += float64(2+2+len(m.Topic)+2+len(m.Payload)) / readings
	}
	b.figure("JSON over MQTT", overMQTT, "bytes a reading")
	stream, _, _ := strings.Cut(rig.Example(b, "smart-home"), "CREATE MATERIALIZED VIEW")
	for _, interval := range []string{"24h", "1h"} {
		agent := rig.NewAgent(b, stream, "upstream.interval="+interval)
		agent.Command("replay", "--input", capture).Output()
		files, bytes := sizeOfFiles(b, filepath.Join(agent.Upstream, "readings"))
		b.figure("files, one upload in "+interval, files, "")
		if interval == "24h" {
			b.under("  for 1,000 readings", 1000*bytes/readings, 3500, "bytes")
			b.atLeast("  fewer than JSON over MQTT", overMQTT*readings/bytes, 19, "times")
		} else {
			b.figure("  for 1,000 readings", 1000*bytes/readings, "bytes")
		}
		rig.SameRows(b, "synced rows", "room, metric, ts, value, _arrival", agent.Synced("readings"), "(SELECT *, ts AS _arrival FROM "+rig.SmartHomeSource(b)+")")
	}
}

func sizeOfFiles(b *bench, dir string) (files, bytes float64) {
	for _, path := range rig.Files(dir) {
		info, err := os.Stat(path)
		rig.Must(b, err)
		files, bytes = files+1, bytes+float64(info.Size())
	}
	return files, bytes
}

const twoSensorsSchema = `
CREATE STREAM readings (sensor TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE, hum DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW hourly AS SELECT sensor, time_bucket(INTERVAL '1 hour', ts) AS hour,
  count(*) AS n, avg(temp) AS temp, avg(hum) AS hum FROM readings GROUP BY ALL;
CREATE MATERIALIZED VIEW daily AS SELECT sensor, time_bucket(INTERVAL '1 day', ts) AS day,
  min(temp) AS low, max(temp) AS high, avg(temp) AS mean FROM readings GROUP BY ALL;
CREATE MATERIALIZED VIEW latest AS SELECT sensor, max(ts) AS seen, arg_max(temp, ts) AS temp FROM readings GROUP BY ALL;`

// benchMonth replays a month of two sensors, with an upload each hour to a real TLS server.
func benchMonth(b *bench) {
	const steps = 31 * 24 * 12
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	capture := rig.WriteCapture(b, func(yield func(rig.Message) bool) {
		for i := range 2 * steps {
			at := start.Add(time.Duration(i) * 150 * time.Second)
			sun := math.Sin(float64(i) * math.Pi / (24 * 12))
			payload := fmt.Appendf(nil, `{"ts":%d,"temp":%.2f,"hum":%.1f}`, at.Unix(), 15+6*sun+random.NormFloat64()/4, 60-15*sun+random.NormFloat64())
			if !yield(rig.Message{Topic: fmt.Sprint("sensors/s", i%2), Payload: payload, At: at.Add(time.Duration(random.IntN(500_000)) * time.Microsecond)}) {
				return
			}
		}
	})
	agent := rig.NewAgent(b, twoSensorsSchema, "upstream.interval=1h")
	server, socket := serveTLS(b, agent.Upstream)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	agent.Set("upstream.url="+server.URL, "upstream.ca_file="+rig.Write(b, "ca.pem", string(authority)))
	agent.Command("replay", "--input", capture).Output()

	b.under("at the socket, both ways", float64(socket.bytes.Load())/megabyte, 10, "MB")
	b.figure("connections", float64(socket.connections.Load()), "")
	b.figure("files", float64(agent.Status().Upstream.Uploads), "")
	rig.SameRows(b, "synced rows", "n, different", "(SELECT count(*) AS n, count(DISTINCT ts) AS different FROM "+agent.Synced("readings")+")",
		fmt.Sprintf("(SELECT %d AS n, n AS different)", 2*steps))
	rig.SameGroups(b, "the synced view", []string{"sensor", "hour"}, []string{"n"}, []string{"temp"}, agent.Synced("hourly"),
		"(SELECT sensor, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(temp) AS temp FROM "+agent.Synced("readings")+" GROUP BY ALL)")
}

// serveTLS stores each PUT under a directory.
func serveTLS(b *bench, dir string) (*httptest.Server, *countingListener) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := filepath.Join(dir, filepath.Clean(r.URL.Path))
		body, err := io.ReadAll(r.Body)
		if err != nil || os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, body, 0o644) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	socket := &countingListener{Listener: server.Listener}
	server.Listener = socket
	server.StartTLS()
	b.Cleanup(server.Close)
	return server, socket
}

type countingListener struct {
	net.Listener
	connections, bytes atomic.Int64
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.connections.Add(1)
	return countedConn{conn, &l.bytes}, nil
}

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.bytes.Add(int64(n))
	return n, err
}
