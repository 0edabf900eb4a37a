package core_test

import "testing"

func TestAReloadResolvesTheKeysThatItForgets(t *testing.T) {
	const (
		kept   = `CREATE ALERT kept ON readings PER room WHEN temp > 20 PUBLISH TO 'kept/{room}';`
		byRoom = `CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot/{room}';`
		whole  = `CREATE ALERT hot ON readings WHEN temp > 30 PUBLISH TO 'hot';`
		onView = `CREATE MATERIALIZED VIEW v AS SELECT room, max(temp) AS peak FROM readings GROUP BY room;
			CREATE ALERT hot ON v PER room WHEN peak > 30 PUBLISH TO 'hot/{room}';`
	)
	for _, schemas := range [][2]string{{byRoom, ""}, {byRoom, whole}, {onView, ""}} {
		g := newGateway(t, readings+kept+schemas[0])
		g.measure("a", 35)
		g.measure("b", 25)
		g.takeAlerts()
		g.reload(readings + kept + schemas[1])
		want(t, "at the reload", g.takeAlerts(), "hot/a resolved")
		g.reload(readings + kept)
		want(t, "at the next", g.takeAlerts(), "")
	}
}
