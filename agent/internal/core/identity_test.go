package core_test

import (
	"strings"
	"testing"
)

func TestOnlyOtherHardwareTakesANewID(t *testing.T) {
	for _, c := range []struct {
		starts, setting string
		viewFiles       int
	}{
		{"net:a net:b; net:a; net:b; ; net:a net:c", "", 1},
		{"serial net:a; net:a; serial; serial net:b", "", 1},
		{"serial; net:a", "", 1},
		{"net:a; net:b", "upstream.detect_clones=false", 1},
		{"net:a; net:b", "", 2},
		{"serial net:a; other net:a", "", 2},
	} {
		g := newGateway(t, readings+countsByRoom, strings.Fields(c.setting)...)
		for hardware := range strings.SplitSeq(c.starts, ";") {
			g.hardware = strings.Fields(hardware)
			g.restart()
			g.measure("a", 1)
			g.check(g.Sync(t.Context()))
		}
		want(t, c.starts+": the view's files", len(g.upstreamFiles("by_room")), c.viewFiles)
	}
}
