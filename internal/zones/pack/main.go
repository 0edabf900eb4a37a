// Command pack writes Go's zone database, in the form that package zones embeds, to the file that is its argument.
package main

import (
	"archive/zip"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/crocoedge/crocoedge/internal/row"
)

func main() {
	archive := must(zip.OpenReader(filepath.Join(os.Getenv("GOROOT"), "lib/time/zoneinfo.zip")))
	var all []byte
	for _, file := range archive.File {
		all = row.AppendString(row.AppendString(all, file.Name), string(must(fs.ReadFile(archive, file.Name))))
	}
	encoder := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression)))
	must(0, os.WriteFile(os.Args[1], encoder.EncodeAll(all, nil), 0o644))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
