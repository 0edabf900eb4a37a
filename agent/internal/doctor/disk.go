package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/crocoedge/crocoedge/deltastore"
	"github.com/crocoedge/crocoedge/internal/newer"
	"github.com/crocoedge/crocoedge/internal/report"
)

// leastFreeBytes is room for a log file and a checkpoint.
const leastFreeBytes = 8 << 20

func (e *exam) disk(context.Context) {
	dir, err := nearestDirectory(e.Config.Data)
	if err != nil {
		e.fail("set data to a directory that this user may enter", "%v", err)
		return
	}
	mount := e.Machine.mountOf(dir)
	switch err := e.Machine.MayWrite(dir); {
	case mount.readOnly || errors.Is(err, syscall.EROFS):
		e.fail("set data to a writable partition; if this one should be, look in dmesg for disk errors", "%s is on a read-only filesystem", dir)
	case err != nil:
		e.fail("run doctor as the service's user, or give that user the directory with chown", "this user cannot write in %s: %v", dir, err)
	case mount.kind == "tmpfs" || mount.kind == "ramfs":
		e.warn("set data to a directory on flash or disk", "%s is in memory (%s), so a reboot loses everything", dir, mount.kind)
	default:
		e.ok("%s is writable", dir)
	}
	e.space(dir)
	e.ownership()
	e.fastCommit(mount)
}

// nearestDirectory returns a directory, or if it is missing the one that it would be made in, without links.
func nearestDirectory(path string) (string, error) {
	path, err := filepath.Abs(path)
	for err == nil {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && path != "/":
			path = filepath.Dir(path)
		case err != nil:
			return "", err
		case !info.IsDir():
			return "", fmt.Errorf("%s is not a directory", path)
		default:
			return filepath.EvalSymlinks(path)
		}
	}
	return "", err
}

func (e *exam) space(dir string) {
	size, budget, used := report.ByteSize, e.Config.Store.MaxSize, int64(0)
	if e.Status != nil {
		used = e.Status.Store.Bytes
	}
	switch free, err := e.Machine.Free(dir); {
	case err != nil:
		e.find(report.Unchecked, "", "the free space is not known: %v", err)
	case free < min(leastFreeBytes, budget-used):
		e.fail("delete other files, or move data to a larger disk", "only %s is free", size(free))
	case free < budget-used:
		e.warn(fmt.Sprintf(`set store.max_size = "%dMiB", or free some space`, max(1, (free+used)/10*9>>20)),
			"store.max_size is %s, but the disk will be full when the store has %s", size(budget), size(free+used))
	default:
		e.ok("%s is free, and the store has %s of its %s", size(free), size(used), size(budget))
	}
}

// ownership finds what a run as root leaves in the store of a service's user.
func (e *exam) ownership() {
	dir, _ := filepath.EvalSymlinks(e.Config.Data)
	owner := uint32(0)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "lost+found" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // A running agent deletes files.
		}
		stat := info.Sys().(*syscall.Stat_t)
		if path == dir {
			owner = stat.Uid
		}
		if owner != 0 && stat.Uid != owner {
			e.fail(fmt.Sprintf("chown -R %d %s", owner, shellWord(dir)), "%s belongs to user %d, but the store to user %d", path, stat.Uid, owner)
			return fs.SkipAll
		}
		return nil
	})
}

func (e *exam) store(context.Context) {
	switch {
	case newer.Is(e.Err):
		e.fail("install the release that wrote it, or a later one", "%v", e.Err)
	case errors.Is(e.Err, fs.ErrPermission):
		e.fail("run doctor as the service's user, or as root", "%v", e.Err)
	case e.Err != nil && e.Running:
		e.fail("wait for the process that has it, or restart the agent", "the store is in use, and its user does not answer: %v", e.Err)
	case e.Err != nil:
		e.fail("run crocoedge repair --dry-run", "the store does not open: %v", e.Err)
	case e.Status == nil:
		e.ok("there is none yet in %s; the agent makes it when it starts", e.Config.Data)
	default:
		e.storeStatus(&e.Status.Store)
	}
}

func (e *exam) storeStatus(s *report.Store) {
	if e.Running {
		e.ok("store %s, with an agent running", s.ID)
	} else {
		e.ok("store %s opens in format %d; no agent is running", s.ID, deltastore.FormatVersion)
	}
	if s.LastError != "" {
		e.fail("look in dmesg for disk errors, and run crocoedge repair", "writing fails: %s", s.LastError)
	}
	if s.State != "ok" && s.State != "" {
		e.fail("free some space, raise store.max_size, or let uploads catch up (docs/disk.md)", "the store is full: %s", s.State)
	}
	if n := len(s.Lost); n > 0 {
		e.warn("crocoedge status lists them. After damage run crocoedge repair, and suspect the card; after a full disk raise store.max_size",
			"losses: %d, the last: %s", n, s.Lost[n-1])
	}
}
