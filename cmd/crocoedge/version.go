package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/deltastore"
	build "github.com/crocoedge/crocoedge/internal/release"
)

// The Makefile sets these. Any other build takes what the Go toolchain recorded.
var version, commit string

func init() { build.Stamped = version }

type release struct {
	Version     string `json:"version"`
	Commit      string `json:"commit"`
	StoreFormat int    `json:"store_format"`
}

func thisRelease() release {
	r := release{Version: version, Commit: commit, StoreFormat: deltastore.FormatVersion}
	if info, ok := debug.ReadBuildInfo(); ok {
		r.Version = cmp.Or(r.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				r.Commit = cmp.Or(r.Commit, setting.Value)
			}
		}
	}
	r.Commit = cmp.Or(r.Commit, "unknown")
	return r
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the version, commit and store format",
		Example: "  crocoedge version --format json",
		Args:    cobra.NoArgs,
	}
	format := formatFlag(cmd, "table")
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		r, out := thisRelease(), cmd.OutOrStdout()
		switch format.Format {
		case "json":
			return json.NewEncoder(out).Encode(r)
		case "csv":
			return csv.NewWriter(out).WriteAll([][]string{{"version", "commit", "store_format"}, {r.Version, r.Commit, strconv.Itoa(r.StoreFormat)}})
		}
		_, err := fmt.Fprintf(out, "crocoedge %s, commit %s, store format %d\n", r.Version, r.Commit, r.StoreFormat)
		return err
	})
	return cmd
}
