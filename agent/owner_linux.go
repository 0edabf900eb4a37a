package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/crocoedge/crocoedge/agent/internal/core"
)

// becomeOwner gives up root for the owner of the store, who could not open the files that root would leave there and upstream.
// An agent or a replay does so only on the system's store, since elsewhere it may have been given root for its hooks.
// A visit can take root back; a program that it starts cannot.
func (s *setup) becomeOwner(role core.Role, readOnly bool) error {
	if !s.asOwner || os.Geteuid() != 0 {
		return nil
	}
	dir, err := os.Stat(s.config.Data)
	if err != nil {
		return nil // Opening the store makes it, or says what is wrong.
	}
	if system, err := os.Stat(systemDataDir); role != core.Visit && (err != nil || !os.SameFile(dir, system)) {
		return nil
	}
	// The lock is the only file that a reader makes. If root made it, the store is root's.
	if lock, err := os.Lstat(filepath.Join(s.config.Data, "lock")); err == nil && (readOnly || ownerOf(lock).Uid == 0) {
		return nil
	}
	owner := ownerOf(dir)
	if owner.Uid == 0 {
		return nil
	}
	if role == core.Live {
		s.log.Info("giving up root for the store's owner", "uid", owner.Uid)
	}
	uid, saved := int(owner.Uid), int(owner.Uid)
	if role == core.Visit {
		groups, _ := syscall.Getgroups()
		gid := os.Getegid()
		saved, s.regainRoot = 0, func() error {
			return errors.Join(syscall.Setresuid(0, 0, 0), syscall.Setgid(gid), syscall.Setgroups(groups))
		}
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(owner.Gid)), syscall.Setresuid(uid, uid, saved)); err != nil {
		return fmt.Errorf("become user %d, who owns %s: %w", owner.Uid, s.config.Data, err)
	}
	return nil
}

func ownerOf(file os.FileInfo) *syscall.Stat_t { return file.Sys().(*syscall.Stat_t) }
