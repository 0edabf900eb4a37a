package agent

import (
	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/boards"
)

func readPressure() core.Pressure {
	m := boards.ReadMemory()
	return core.Pressure{Total: m.TotalBytes, Available: m.AvailableBytes, StallPercent: m.StallPercent}
}
