package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/report"
)

// Repaired is the outcome of Repair.
type Repaired = report.Repair

// Repair verifies a store, sets damaged parts aside and says what was lost. A dry run changes nothing.
// If an agent is running, it does the work, between its other duties.
func Repair(ctx context.Context, o Options, dryRun bool) (*Repaired, error) {
	client, err := connect(ctx, o, deltastore.Options{ReadOnly: dryRun})
	if err != nil {
		return nil, err
	}
	outcome, err := client.service.Repair(ctx, dryRun)
	return outcome, errors.Join(err, client.Close())
}

// Backup copies a store, as of one commit, to a new directory, and returns its size. An agent that is running goes on
// meanwhile, and needs no access to dest. The directory appears whole or not at all.
func Backup(ctx context.Context, o Options, dest string) (bytes int64, err error) {
	if dest, err = filepath.Abs(dest); err != nil {
		return 0, err
	}
	if err := refuseExisting(dest); err != nil {
		return 0, err
	}
	client, err := connect(ctx, o, deltastore.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	draft, err := os.MkdirTemp(filepath.Dir(dest), "."+filepath.Base(dest)+"-*"+durable.TempSuffix)
	if err != nil {
		return 0, fmt.Errorf("back up to %s: %w", dest, err)
	}
	defer os.RemoveAll(draft)
	err = client.service.Backup(ctx, func(name string, size int64, content io.Reader) error {
		bytes += size
		return copyInto(draft, name, size, content)
	})
	if err == nil {
		err = refuseExisting(dest)
	}
	if err == nil {
		err = durable.Rename(draft, dest)
	}
	if err != nil {
		return 0, fmt.Errorf("back up to %s: %w", dest, err)
	}
	return bytes, nil
}

func refuseExisting(dest string) error {
	_, err := os.Lstat(dest)
	if err == nil {
		return fmt.Errorf("%s exists, and a backup overwrites nothing: name a new directory", dest)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func copyInto(dir, name string, size int64, content io.Reader) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is no file of a store", name)
	}
	file, err := durable.Create(filepath.Join(dir, name), 0o600)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := io.CopyN(file, content, size); err != nil {
		return fmt.Errorf("copy %s: %w", name, err)
	}
	return file.Commit()
}
