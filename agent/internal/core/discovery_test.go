package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/crocoedge/crocoedge/deltastore"
)

func TestDiscoveryKeepsKeysThatACrashHides(t *testing.T) {
	g := newGateway(t, readings+`CREATE MATERIALIZED VIEW peaks AS SELECT room, max(temp) AS peak FROM readings GROUP BY room;`, "homeassistant.discovery=true")
	states := func() (all string) {
		g.wait(2 * time.Second)
		g.Core.SendDiscovery(func(m deltastore.Outgoing) bool {
			if strings.HasPrefix(m.Topic, "crocoedge/gw/ha/peaks_") && !strings.HasSuffix(m.Topic, "/attributes") {
				all += string(m.Payload) + ";"
			}
			return true
		})
		return all
	}
	g.measure("a", 5)
	want(t, "before a refresh", states(), "")
	g.rows("SELECT * FROM peaks")
	want(t, "after it", states(), "5;")
	want(t, "with no change", states(), "")
	g.crash()
	states()
	want(t, "pending rows", g.status().Views["peaks"].PendingRows, 1)
	want(t, "removals", g.takeAlerts(), "")
	g.rows("SELECT * FROM peaks")
	want(t, "after the crash", states(), "5;")
}
