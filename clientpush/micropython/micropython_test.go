//go:build integration

package micropython_test

import (
	"testing"

	"github.com/crocoedge/crocoedge/clientpush/c/conformance"
)

func TestEncoder(t *testing.T) {
	t.Setenv("MICROPYPATH", ".")
	conformance.Suite(t, conformance.Driver{Run: func(t *testing.T, script string) string {
		return conformance.Output(t, script, "micropython", "testdata/driver.py")
	}})
}

func TestDevice(t *testing.T) {
	t.Setenv("MICROPYPATH", ".")
	if out := conformance.Output(t, "", "micropython", "testdata/device.py"); out != "passed\n" {
		t.Error(out)
	}
}
