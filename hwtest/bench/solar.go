//go:build linux

package main

import (
	"encoding/json"
	"fmt"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

const solarSchema = `
CREATE STREAM readings (sensor TEXT FROM TOPIC(2), ts TIMESTAMP EVENT TIME, temp DOUBLE, hum DOUBLE) WITH (topic = 'sensors/+');
CREATE MATERIALIZED VIEW hourly AS SELECT sensor, time_bucket(INTERVAL '1 hour', ts) AS hour, count(*) AS n, avg(temp) AS temp, avg(hum) AS hum
  FROM readings GROUP BY ALL REFRESH WHEN INTERVAL '30 minutes';
CREATE ALERT hot ON readings PER sensor WHEN temp > 30 PUBLISH TO 'alerts/hot/{sensor}' VIA cloud;`

// benchSolar leaves every assumption at its default, which sizes the panel so that an eager agent is dark for a tenth of the year.
func benchSolar(b *bench) {
	for _, place := range []string{"greensboro_nc", "sand_point_ak"} {
		for _, board := range []string{"pi-zero-w", "pi-4b"} {
			agent := rig.NewAgent(b, solarSchema, "board="+board, "outputs.cloud.url=ssl://cloud.invalid", "outputs.cloud.connect=on_demand")
			sun := rig.SolarYear(b, place)
			var year struct {
				Battery float64 `json:"battery_wh"`
				Panel   float64 `json:"panel_watts"`
				Agents  []struct {
					Agent string
					Dark  float64 `json:"dark_hours"`
				}
			}
			rig.Must(b, json.Unmarshal([]byte(agent.Command("simulate", "--sun", sun, "--breakdown", "--no-search", "--format", "json").Output()), &year))
			fmt.Printf("  %s, %s: %g Wh, %g W\n", place, board, year.Battery, year.Panel)
			for _, a := range year.Agents {
				b.figure("  "+a.Agent, a.Dark, "hours dark")
				if aim, has := map[string]float64{"+ modem hook": 50, "+ sleep": 90}[a.Agent]; has {
					b.atLeast("    fewer than eager", 100*(1-a.Dark/year.Agents[0].Dark), aim, "%")
				}
			}
		}
	}
}
