package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/durable"
)

// exportFormat picks a format by a file's extension, and checks what can be known of the place.
func exportFormat(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if format == "jsonl" {
		format = "json"
	}
	if format != "csv" && format != "parquet" && format != "json" {
		return "", fmt.Errorf("cannot tell the format of %q: end its name in .csv, .parquet or .json", path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	_, err := os.Stat(filepath.Dir(path))
	return format, err
}

func (q *querier) runExport(ctx context.Context, name, script, path string) error {
	if _, err := exportFormat(path); err != nil {
		return &exitError{status: exitInvalid, err: err}
	}
	// A throwaway database must be filled first.
	if err := checkReading("--output", script); err != nil && q.scratch == nil {
		return err
	}
	result, err := q.only(ctx, name, script)
	if err != nil {
		return err
	}
	return q.export(ctx, result, path)
}

// export replaces a file whole, or not at all.
func (q *querier) export(ctx context.Context, result *agent.Result, path string) error {
	format, err := exportFormat(path)
	if err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	file, err := durable.Create(path, mode)
	if err != nil {
		return err
	}
	defer file.Discard()
	if out := (cancellable{ctx, file}); format == "parquet" {
		err = result.WriteParquet(out)
	} else {
		err = result.Print(out, format)
	}
	if err == nil {
		err = file.Commit()
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	warnOf(q.cmd, result, format)
	fmt.Fprintf(q.cmd.ErrOrStderr(), "wrote %s to %s\n", counted(result.Len(), "row"), path)
	return nil
}
