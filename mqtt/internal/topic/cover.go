package topic

import (
	"slices"
	"strings"
)

// Cover returns sorted filters that select all that the given ones do, and no topic twice.
// MQTT cannot subtract one filter from another, so two that overlap are widened into one:
// a/+/c and a/b/+ become a/+/+. The result stays shared only if both were, in the same group.
func Cover(filters []string) []string {
	var cover []string
	for _, f := range slices.Sorted(slices.Values(filters)) {
		for i := 0; i < len(cover); i++ {
			if wider, overlap := merge(cover[i], f); overlap {
				f, cover = wider, slices.Delete(cover, i, i+1)
				i = -1 // the wider filter may reach ones already passed
			}
		}
		cover = append(cover, f)
	}
	slices.Sort(cover)
	return cover
}

// merge returns the narrowest filter that holds a and b, if some topic matches both.
func merge(a, b string) (wider string, overlap bool) {
	share, a := splitShare(a)
	otherShare, b := splitShare(b)
	if hides(a, b) || hides(b, a) {
		return "", false
	}
	if share != otherShare {
		share = ""
	}
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	if len(x) < len(y) {
		x, y = y, x
	}
	for i := range x {
		switch {
		case x[i] == "#" || i < len(y) && y[i] == "#":
			return share + strings.Join(append(x[:i], "#"), "/"), true
		case i == len(y) || x[i] != y[i] && x[i] != "+" && y[i] != "+":
			return "", false
		case x[i] != y[i]:
			x[i] = "+"
		}
	}
	return share + strings.Join(x, "/"), true
}
