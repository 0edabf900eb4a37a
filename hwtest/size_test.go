//go:build integration && linux

package hwtest

import (
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

func TestReleaseBinariesAreSmall(t *testing.T) {
	for _, cpu := range rig.ReleaseCPUs {
		if size := rig.ReleaseBytes(t, cpu); size >= rig.ReleaseLimitBytes {
			t.Errorf("the %s binary has %d bytes, and the limit is %d", cpu, size, rig.ReleaseLimitBytes)
		}
	}
}
