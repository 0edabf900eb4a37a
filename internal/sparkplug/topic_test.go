package sparkplug

import "testing"

// This matters where the tests are built as a release is, without inlining.
func TestParsingATopicAllocatesNothing(t *testing.T) {
	var got address
	n := testing.AllocsPerRun(10, func() { got, _ = parseTopic("spBv1.0/plant/DDATA/line/pump") })
	if want := (address{Node{"plant", "line"}, deviceData, "pump"}); got != want || n > 0 {
		t.Errorf("%+v, in %v allocations", got, n)
	}
}
