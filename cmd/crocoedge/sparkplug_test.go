package main

import (
	"encoding/hex"
	"os"
	"testing"
)

// The payloads were made by protoc: data, and then the births that explain it.
const sparkplugCapture = `{"tst":"2026-06-01T12:00:00Z","topic":"spBv1.0/plant/DDATA/edge/pump","payload_hex":"0880b4b898e8331207100165cdcca8411208100250fbffffff0f1828"}
{"tst":"2026-06-01T12:00:01Z","topic":"spBv1.0/plant/NBIRTH/edge","payload_hex":"08e8bbb898e833120b0a056264536571200458071800"}
{"tst":"2026-06-01T12:00:01Z","topic":"spBv1.0/plant/DBIRTH/edge/pump","payload_hex":"08e8bbb898e833120f0a0474656d7010012009659a99a941120c0a0474696c7410022002380112100a046d6f64651003200c7a046175746f1801"}
`

func TestReplayOfSparkplug(t *testing.T) {
	schema := write(t, "schema.sql", `CREATE STREAM m (device TEXT, metric TEXT, time TIMESTAMP EVENT TIME, value DOUBLE, text TEXT)
		WITH (topic = 'spBv1.0/plant/+/edge/pump', format = 'sparkplug', rebirth = true)`)
	stdout, _ := run(t, 0, "", "replay", "--config", os.DevNull, "--sql", schema, "--input", write(t, "capture.jsonl", sparkplugCapture),
		"--published", "-", "--format", "csv", "--query", "SELECT * FROM m")
	contains(t, stdout, `"topic":"spBv1.0/plant/NCMD/edge"`, hex.EncodeToString([]byte("Node Control/Rebirth")), `device,metric,time,value,text
pump,temp,2026-06-01T12:00:00Z,21.1,
pump,tilt,2026-06-01T12:00:00Z,-5,
pump,temp,2026-06-01T12:00:01Z,21.2,
pump,tilt,2026-06-01T12:00:01Z,,
pump,mode,2026-06-01T12:00:01Z,,auto
`)
}
