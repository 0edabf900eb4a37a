package zones

import (
	"testing"
	"time"
)

func TestBuiltInZones(t *testing.T) {
	july := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	for name, want := range map[string]string{"Africa/Abidjan": "12:00", "Europe/Berlin": "14:00", "Asia/Kathmandu": "17:45", "Zulu": "12:00"} {
		zone, err := time.LoadLocationFromTZData(name, builtIn(name))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := july.In(zone).Format("15:04"); got != want {
			t.Errorf("noon in UTC is %s in %s, not %s", got, name, want)
		}
	}
	if _, err := Load("Europe/Nowhere"); err == nil {
		t.Error("an unknown zone was found")
	}
}
