//go:build hwtest && linux

package suite

import (
	"archive/tar"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/board"
	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

// TestOutside uses the project as a stranger gets it. The clones hold what is committed.
func TestOutside(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	clone := "git clone --quiet " + board.Quote("file://"+rig.Checkout(t, "."))
	check(t, "deb", func(t *testing.T) string {
		buildPackages(t, dir, runtime.GOARCH, "1.0.0", "deb")
		shell(t, dir, `dpkg-deb --extract *.deb root`)
		return readmeJob(t, dir+"/root/usr/bin/crocoedge")
	})
	check(t, "ipk", func(t *testing.T) string {
		buildPackages(t, dir, runtime.GOARCH, "1.0.0", "ipk")
		archive, folders := tar.NewReader(strings.NewReader(shell(t, dir, `tar -xzOf *.ipk ./data.tar.gz | gzip -d`))), 0
		for entry, err := archive.Next(); err != io.EOF; entry, err = archive.Next() {
			if rig.Must(t, err); entry.Typeflag == tar.TypeDir {
				// opkg reads any further bit as 000, and applies it even to a folder that is there.
				equal(t, "the mode of "+entry.Name, entry.Mode, 0o755)
				folders++
			}
		}
		equal(t, "it has folders", folders > 0, true)
		return fmt.Sprintf("its %d folders have modes that opkg can read", folders)
	})
	check(t, "go install", func(t *testing.T) string {
		shell(t, dir, clone+` clone; cd clone; GOBIN=$PWD/../bin go install ./cmd/crocoedge`)
		return readmeJob(t, dir+"/bin/crocoedge")
	})
	check(t, "import", func(t *testing.T) string {
		rig.Must(t, os.CopyFS(dir+"/user", os.DirFS("testdata/importer")))
		equal(t, "its output", shell(t, dir+"/user", `go mod init example.com/user; cp ../clone/go.sum .
			go mod edit -require github.com/crocoedge/crocoedge@v0.0.0 -replace github.com/crocoedge/crocoedge=../clone
			go run -mod=mod . store`), "cellar 3 22.5\n")
		return "another module packs a block with clientpush, and queries it in an agent of its own"
	})
	check(t, "reproducible", func(t *testing.T) string {
		const build = `make --silent packages sysext CPUS=$(go env GOARCH) >&2; cat dist/SHA256SUMS`
		first := shell(t, dir+"/clone", build)
		equal(t, "files", strings.Count(first, "\n"), 6)
		equal(t, "the second build", shell(t, dir, `umask 077; `+clone+` 'else where'; cd 'else where'; export TZ=Asia/Tokyo GOCACHE=$PWD/../cache; `+build), first)
		return "a binary and its five packages are the same from another path, umask and empty build cache"
	})
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	return board.Finish(t, "sh", "-ec", "unset MAKEFLAGS VERSION CPUS FORMATS OUT; cd "+board.Quote(dir)+"\n"+script)
}

// readmeJob runs the README's schema and commands in an empty folder, on a free port.
func readmeJob(t *testing.T, binary string) string {
	dir, port := t.TempDir(), rig.ReservePort(t)
	_, schema, _ := strings.Cut(rig.Read(t, rig.Checkout(t, "README.md")), "```sql\n")
	schema, _, _ = strings.Cut(schema, "```")
	rig.Must(t, os.WriteFile(filepath.Join(dir, "schema.sql"), []byte(schema), 0o644))
	crocoedge := "env CROCOEDGE_CONFIG=/dev/null " + board.Quote(binary)
	agent := rig.Start(t, "sh", "-c", fmt.Sprintf("cd %s; exec %s run --sql schema.sql --data data --set upstream.url=lake --set mqtt.broker=%s",
		board.Quote(dir), crocoedge, rig.URL("embedded", port)))
	agent.WaitUntil("the agent to be ready", func() bool { return strings.Contains(agent.Log(), "ready") })

	client := rig.Dial(t, rig.URL("tcp", port))
	alerts := client.WatchAlerts()
	client.Publish("sensors/kitchen/env", `{"temp": 31.0}`)
	client.Publish("sensors/kitchen/env", `{"temp": 30.6}`)
	rig.Wait(t, "the alert", func() bool { return alerts.Count("overheat", "firing") == 1 })
	contains(t, "the view", shell(t, dir, crocoedge+` query --data data --format csv "SELECT room, sum(n) FROM hourly GROUP BY room"`), "kitchen,2")
	shell(t, dir, crocoedge+" status --data data; "+crocoedge+" sync --data data")
	equal(t, "the Parquet", shell(t, dir, `duckdb -csv -noheader -c "SELECT count(*), min(temp), max(temp) FROM read_parquet('lake/readings/**/*.parquet', union_by_name = true)"`),
		"2,30.6,31.0\n")
	agent.Stop()
	return "the README's job: an alert, a view, and Parquet that DuckDB reads"
}
