package base

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/crocoedge/crocoedge/internal/newer"
)

// CheckFormat gives an error if the last file of any stream in dir has a newer format. It changes nothing.
func CheckFormat(dir string) error {
	folders, _ := os.ReadDir(dir) // Open reports what cannot be listed.
	for _, folder := range folders {
		path := lastFile(filepath.Join(dir, folder.Name()))
		if file, err := openFile(path); err == nil {
			file.close()
		} else if newer.Is(err) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func lastFile(dir string) string {
	folder, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer folder.Close()
	var last string
	for err == nil {
		var names []string
		names, err = folder.Readdirnames(256)
		for _, name := range names {
			if strings.HasSuffix(name, fileSuffix) {
				last = max(last, name)
			}
		}
	}
	return filepath.Join(dir, last)
}
