package topic

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// oracle matches by regular expression.
func oracle(filter string) func(string) bool {
	filter = strings.TrimPrefix(filter, "$share/g/")
	re := regexp.MustCompile("^" + strings.NewReplacer("$", `\$`, "+", "[^/]*", "/#", "(/.*)?", "#", ".*").Replace(filter) + "$")
	return func(name string) bool {
		return re.MatchString(name) && (name[0] != '$' || filter[0] == '$')
	}
}

func allNames() (names []string) {
	level := []string{"a", "b", "", "$s"}
	names = slices.Clone(level)
	for i := 0; strings.Count(names[i], "/") < 3; i++ {
		for _, l := range level {
			names = append(names, names[i]+"/"+l)
		}
	}
	return slices.DeleteFunc(names, func(s string) bool { return s == "" })
}

func randomFilter(r *rand.Rand) string {
	for {
		levels := make([]string, 1+r.IntN(3))
		for i := range levels {
			levels[i] = []string{"a", "b", "", "$s", "+", "#"}[r.IntN(6)]
		}
		if f := []string{"", "", "$share/g/"}[r.IntN(3)] + strings.Join(levels, "/"); CheckFilter(f) == nil {
			return f
		}
	}
}

func TestMatchAndCoverAgainstOracle(t *testing.T) {
	r, names := rand.New(rand.NewPCG(1, 2)), allNames()
	for range 500 {
		filters := []string{randomFilter(r), randomFilter(r), randomFilter(r), randomFilter(r)}
		cover, want := Cover(filters), oracle(filters[0])
		for _, name := range names {
			if Match(filters[0], name) != want(name) {
				t.Fatalf("Match(%q, %q) is not %v", filters[0], name, want(name))
			}
			misses := func(f string) bool { return !Match(f, name) }
			hits, wanted := len(slices.DeleteFunc(slices.Clone(cover), misses)), len(slices.DeleteFunc(slices.Clone(filters), misses)) > 0
			if hits > 1 || wanted && hits == 0 {
				t.Fatalf("%q, the cover of %q, selects %q %d times", cover, filters, name, hits)
			}
		}
	}
}

func TestCoverWidensOnlyWhatOverlaps(t *testing.T) {
	got := Cover([]string{"a/+", "b/c", "b/d", "a/x", "$share/g/s/+", "$share/g/s/t", "$SYS/#"})
	if want := []string{"$SYS/#", "$share/g/s/+", "a/+", "b/c", "b/d"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestBadFilters(t *testing.T) {
	for _, f := range []string{"", "a#", "a/b+", "#/a", "$share/g", "$share//a", "$share/+/a", "$share/g/", "a\x00", "\xff", strings.Repeat("a", 65536)} {
		if CheckFilter(f) == nil {
			t.Errorf("%.20q passed", f)
		}
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(10, func() { Match("$share/g/a/+/#", "a/b/c/d") }); n != 0 {
		t.Fatal(n)
	}
}
