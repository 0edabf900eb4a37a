package doctor

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/report"
)

type mount struct {
	// number is the device's major:minor.
	point, kind, source, number string
	readOnly                    bool
}

// mountOf returns the mount that holds a directory, or none if the kernel does not say.
func (m *Machine) mountOf(dir string) (found mount) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	isReadOnly := func(options string) bool { return slices.Contains(strings.Split(options, ","), "ro") }
	for line := range strings.Lines(m.read("proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		own, shared := strings.Fields(before), strings.Fields(after)
		if len(own) < 6 || len(shared) < 3 {
			continue
		}
		if point := unescape(own[4]); len(point) >= len(found.point) && strings.HasPrefix(dir+"/", strings.TrimSuffix(point, "/")+"/") {
			found = mount{point: point, kind: shared[0], source: unescape(shared[1]), number: own[2], readOnly: isReadOnly(own[5]) || isReadOnly(shared[2])}
		}
	}
	return found
}

// riskyKernel reports whether a kernel has ext4's fast commits, but not all the fixes that docs/storage.md names.
func riskyKernel(release string) bool {
	var major, minor, patch int
	_, _ = fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch) // What is missing is 0.
	return major == 5 && minor >= 10 && minor < 17 && (minor != 15 || patch < 27)
}

func (e *exam) fastCommit(on mount) {
	m := &e.Machine
	if on.kind != "ext4" || !riskyKernel(m.Kernel) {
		return
	}
	device := on.source
	// The source may be /dev/root, which does not exist.
	if link, err := os.Readlink(filepath.Join(m.Root, "sys/dev/block", on.number)); err == nil {
		device = "/dev/" + filepath.Base(link)
	}
	enabled, err := hasFastCommit(filepath.Join(m.Root, device))
	var commits int
	_, _ = fmt.Sscanf(m.read("proc/fs/ext4", filepath.Base(device), "fc_info"), "fc stats:\n%d commits", &commits) // Any user may read this.
	switch {
	case enabled || commits > 0:
		e.warn("upgrade to Linux 5.15.27 or a later 5.15, or to 5.17 or later; or unmount it and run tune2fs -O ^fast_commit "+device,
			"%s is ext4 with fast_commit, with which a power cut can damage the store on Linux %s", device, m.Kernel)
	case err != nil:
		e.find(report.Unchecked, "run doctor as root", "ext4's fast_commit is a risk on Linux %s, and whether it is on cannot be read: %v", m.Kernel, err)
	default:
		e.ok("%s is ext4 without fast_commit", device)
	}
}

// hasFastCommit reads s_feature_compat in the superblock.
func hasFastCommit(device string) (bool, error) {
	const featuresAt, fastCommit = 1024 + 0x5c, 0x400
	file, err := os.Open(device)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var features [4]byte
	_, err = file.ReadAt(features[:], featuresAt)
	return binary.LittleEndian.Uint32(features[:])&fastCommit != 0, err
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
