package row

// Slice returns the values from first up to end, in v's own memory.
func (v *Vector) Slice(first, end int) Vector {
	part := Vector{
		Type: v.Type, Ints: within(v.Ints, first, end), Floats: within(v.Floats, first, end),
		Texts: within(v.Texts, first, end), Nulls: within(v.Nulls, first, end),
	}
	if v.Coded() {
		part.Codes, part.Dictionary = v.Codes[first:end:end], v.Dictionary
	}
	return part
}

func within[T any](values []T, first, end int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[first:end:end]
}
