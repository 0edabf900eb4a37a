//go:build !amd64 && !arm64

package lanes

func (*floatTotals) addWide(xs []float64) []float64 { return xs }
func (*intTotals) addWide(xs []int64) []int64       { return xs }
func (*FloatRange) addWide(xs []float64) []float64  { return xs }
func (*IntRange) addWide(xs []int64) []int64        { return xs }
