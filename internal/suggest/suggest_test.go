package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"temp", "room", "mqtt.broker", "SELECT"}
	for typed, want := range map[string]string{"tmep": "temp", "mqtt.brokr": "mqtt.broker", "selct": "SELECT", "voltage": "", "x": ""} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
