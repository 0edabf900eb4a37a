//go:build integration && linux

package hwtest

import (
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestRunningMeansStayWithinOnePercent(t *testing.T) {
	t.Parallel()
	outcome := rig.RunningMeans(t)
	if t.Logf("%+v", outcome); outcome.WorstPercent > 1 || outcome.Refreshes*150 > outcome.Readings {
		t.Error("want 150 readings or more for each refresh, and no mean more than 1 percent off")
	}
}
