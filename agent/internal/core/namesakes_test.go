package core_test

import (
	"sync"
	"testing"
)

// The stores are alike in name, clock and rows, as after flashing one image again and again.
func TestNamesakesOverwriteNothing(t *testing.T) {
	const stores, abreast = 200, 20
	first := newGateway(t, readings+`CREATE MATERIALIZED VIEW peak AS SELECT room, max(temp) AS temp FROM readings GROUP BY room;`)
	var fleet sync.WaitGroup
	for range abreast {
		fleet.Go(func() {
			t.Run("abreast", func(t *testing.T) {
				for range stores / abreast {
					g := &gateway{t: t, dir: t.TempDir(), schema: first.schema, settings: first.settings, wall: noon, percent: 100}
					g.start()
					g.measure("a", 20)
					g.check(g.Sync(t.Context()))
					g.kill()
				}
			})
		})
	}
	fleet.Wait()
	want(t, "files of the stream", len(first.upstreamFiles("readings")), stores)
	want(t, "files of the view", len(first.upstreamFiles("peak")), stores)
}
