package doctest_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/doctest"
)

// needsFile finds the settings whose files must be there. Each is pointed at a stand-in.
var needsFile = regexp.MustCompile(`(?m)^(sql|password_file|token_file) *= .*`)

func TestEveryTOMLBlockLoads(t *testing.T) {
	for _, page := range files(t, ".md") {
		blocks, _ := doctest.Parse(read(t, page))
		for _, b := range blocks {
			if b.Language != "toml" || b.NotRun != "" {
				continue
			}
			dir := t.TempDir()
			file, text := filepath.Join(dir, "crocoedge.toml"), needsFile.ReplaceAllString(b.Text, `$1 = "stand-in"`)
			if err := errors.Join(os.WriteFile(file, []byte(text), 0o600), os.WriteFile(filepath.Join(dir, "stand-in"), []byte("x"), 0o600)); err != nil {
				t.Fatal(err)
			}
			if _, err := config.Load(config.Sources{File: file}); err != nil {
				t.Errorf("%s:%d: %v", page, b.Line, err)
			}
		}
	}
}
