//go:build linux

package rig

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"
)

type captureLine struct {
	At      time.Time `json:"tst"`
	Topic   string    `json:"topic"`
	Payload *string   `json:"payload,omitempty"`
	Hex     string    `json:"payload_hex,omitempty"`
}

// WriteCapture writes messages as `mosquitto_sub -F %j` would, and returns the file's path.
func WriteCapture(t T, messages iter.Seq[Message]) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "capture.jsonl"))
	Must(t, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	for m := range messages {
		text := string(m.Payload)
		line := captureLine{At: m.At.UTC(), Topic: m.Topic, Payload: &text}
		if !utf8.Valid(m.Payload) {
			line.Payload, line.Hex = nil, hex.EncodeToString(m.Payload)
		}
		if err := encoder.Encode(line); err != nil {
			t.Fatalf("%v", err)
		}
	}
	Must(t, out.Flush())
	// Or writing it back would slow the syncs of whatever is measured next.
	Must(t, file.Sync())
	return file.Name()
}

// ReadAlerts reads the file of `replay --published`.
func ReadAlerts(t T, path string) *Alerts {
	t.Helper()
	alerts := &Alerts{}
	for text := range strings.Lines(Read(t, path)) {
		var line captureLine
		Must(t, json.Unmarshal([]byte(text), &line))
		alerts.add([]byte(*line.Payload))
	}
	return alerts
}
