package doctest_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/doctest"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// files lists the project's files of one kind.
func files(t *testing.T, extension string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && path != root && (name[0] == '.' || name == "dist" || name == "testdata" || name == "vendor") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s files: %v", extension, err)
	}
	return paths
}

func TestParse(t *testing.T) {
	blocks, prose := doctest.Parse("a\n<!-- not run: why -->\n```sql\nb\n```\n```\n# c\n```\nd")
	want := []doctest.Block{{Line: 3, Language: "sql", Text: "b\n", NotRun: "why"}, {Line: 6, Text: "# c\n"}}
	if !reflect.DeepEqual(blocks, want) || prose != "a\n<!-- not run: why -->\n\n\n\n\n\n\nd" {
		t.Errorf("got %+v and %q", blocks, prose)
	}
}

func TestMissing(t *testing.T) {
	for shown, want := range map[string]string{"a 1.5\n…c": "", "a 1": "a 1", "a 1.5\nb": "b", "a 1…\na1.5": "a1.5"} {
		if got := doctest.Missing(shown, " a   1.5\nbc\n"); got != want {
			t.Errorf("%q: got %q, want %q", shown, got, want)
		}
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	code       = regexp.MustCompile("`([^`\n]+)`")
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range files(t, ".md") {
		_, prose := doctest.Parse(read(t, page))
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(prose, "code"), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			path, anchor, _ := strings.Cut(m[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s is not there", page, m[1])
			} else if anchor != "" && !hasAnchor(read(t, target), anchor) {
				t.Errorf("%s: %s names no heading", page, m[1])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	_, prose := doctest.Parse(page)
	for _, m := range heading.FindAllStringSubmatch(prose, -1) {
		if strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestIndexesAreWhole(t *testing.T) {
	for index, glob := range map[string]string{"docs": "*.md", "examples": "*/schema.sql"} {
		text := read(t, filepath.Join(root, index, "README.md"))
		paths, _ := fs.Glob(os.DirFS(filepath.Join(root, index)), glob)
		for _, path := range paths {
			if name, _, _ := strings.Cut(path, "/"); name != "README.md" && !strings.Contains(text, "]("+name) {
				t.Errorf("%s/README.md does not list %s", index, name)
			}
		}
	}
}

func TestTheGoAPIsPageNamesEveryCall(t *testing.T) {
	page, exported := read(t, root+"/docs/go-api.md"), regexp.MustCompile(`(?m)^func (?:\(\w+ \*?[A-Z]\w*\) )?([A-Z]\w*)`)
	for _, path := range files(t, ".go") {
		if filepath.Dir(path) != filepath.Join(root, "agent") || strings.HasSuffix(path, "_test.go") {
			continue
		}
		for _, m := range exported.FindAllStringSubmatch(read(t, path), -1) {
			if !strings.Contains(page, "`"+m[1]+"`") {
				t.Errorf("go-api.md lacks %s, of %s", m[1], path)
			}
		}
	}
}

// In troubleshooting.md, “curly quotes” hold the product's own words, with an ellipsis for what varies.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	for _, path := range files(t, ".go") {
		if !strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, path))
		}
	}
	quotes := regexp.MustCompile(`“(.*?)”`).FindAllStringSubmatch(read(t, root+"/docs/troubleshooting.md"), -1)
	if len(quotes) == 0 {
		t.Fatal("nothing is quoted")
	}
	for _, m := range quotes {
		for part := range strings.SplitSeq(m[1], "…") {
			if !strings.Contains(source.String(), strings.TrimSpace(part)) {
				t.Errorf("no message has %q", part)
			}
		}
	}
}
