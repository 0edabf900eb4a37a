package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/internal/doctest"
)

func TestManualUsesRealCommandsAndFlags(t *testing.T) {
	quoted := regexp.MustCompile(`"[^"]*"|'[^']*'`)
	command := regexp.MustCompile("(?m)(?:^|`|\\$ |sudo |\\| |bin/)crocoedge ([a-z-]+)([^|`#\n]*)")
	root, found := newRootCommand(), 0
	root.InitDefaultCompletionCmd()
	for _, glob := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		pages, _ := filepath.Glob("../../" + glob)
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			blocks, prose := doctest.Parse(string(text))
			uses := regexp.MustCompile("`crocoedge [^`]*`").FindAllString(prose, -1)
			for _, b := range blocks {
				if b.Language == "sh" {
					uses = append(uses, strings.ReplaceAll(b.Text, "\\\n", " "))
				}
			}
			for _, m := range command.FindAllStringSubmatch(quoted.ReplaceAllString(strings.Join(uses, "\n"), "x"), -1) {
				found++
				cmd, _, err := root.Find([]string{m[1]})
				if err != nil {
					t.Errorf("%s: %v", page, err)
					continue
				}
				for word := range strings.FieldsSeq(m[2]) {
					flag, _, _ := strings.Cut(word, "=")
					if name, is := strings.CutPrefix(flag, "--"); is && name != "help" && cmd.Flag(name) == nil {
						t.Errorf("%s: crocoedge %s has no %s", page, m[1], flag)
					}
				}
			}
		}
	}
	if found < 50 {
		t.Errorf("only %d commands were found", found)
	}
}
