package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAPage(t *testing.T) {
	run := func(*cobra.Command, []string) {}
	root, group := &cobra.Command{Use: "tool"}, &cobra.Command{Use: "group"}
	leaf := &cobra.Command{Use: "leaf", Short: "Do it", Long: ".so x\n'a' \\n", Example: `tool --to "b"`, Run: run}
	leaf.Flags().StringP("to", "t", "here", "the `PLACE`")
	group.AddCommand(leaf, &cobra.Command{Use: "secret", Hidden: true, Run: run})
	root.AddCommand(group)
	share := t.TempDir()
	if err := Write(root, share, "1.0"); err != nil {
		t.Fatal(err)
	}
	for name, parts := range map[string][]string{
		"man/man1/tool.1":                  {`.BR tool\-group (1)`},
		"man/man1/tool-group-leaf.1":       {"\n\\&.so x\n\\(aqa\\(aq \\en\n", ".B \\-t, \\-\\-to PLACE\nthe PLACE (default here)\n", `tool \-\-to \(dqb\(dq`},
		"bash-completion/completions/tool": {"__start_tool"},
	} {
		text, _ := os.ReadFile(filepath.Join(share, name))
		for _, part := range parts {
			if !strings.Contains(string(text), part) {
				t.Errorf("%s lacks %q:\n%s", name, part, text)
			}
		}
	}
	if _, err := os.Stat(filepath.Join(share, "man/man1/tool-group-secret.1")); err == nil {
		t.Error("a hidden command has a page")
	}
}
