package row

// Slice returns the values from first up to end, in v's own memory.
func (v *Vector) Slice(first, end int) Vector {
	return Vector{v.Type, within(v.Ints, first, end), within(v.Floats, first, end), within(v.Texts, first, end), within(v.Nulls, first, end)}
}

func within[T any](values []T, first, end int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[first:end:end]
}
