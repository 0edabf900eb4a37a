package core_test

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/agent/internal/core"
	"github.com/crocoedge/crocoedge/deltastore"
)

func contentsOf(dir string) map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func TestARestoredBackupLeavesTheOriginalsFilesAndIDsAlone(t *testing.T) {
	l := newLife(t, 0).copied(t, 0) // Files and alerts wait in it.
	l.percent = 5
	l.start()
	t.Cleanup(l.kill)
	frozen, atBackup, original := must(l.Core.Freeze()), len(l.sent), l.store.ID()
	defer frozen.Close()
	l.charge(100)
	l.live(60) // The files are read only after the store has replaced them.
	l.check(l.Sync(t.Context()))
	l.kill()
	data, up := filepath.Join(l.dir, "data"), contentsOf(filepath.Join(l.dir, "up"))
	l.check(os.RemoveAll(data))
	for _, f := range frozen.Files {
		l.check(os.MkdirAll(filepath.Dir(filepath.Join(data, f.Name)), 0o700))
		l.check(os.WriteFile(filepath.Join(data, f.Name), must(io.ReadAll(f)), 0o600))
	}

	l.published = 0
	l.start()
	want(t, "rows", len(l.served()), atBackup)
	want(t, "losses", len(l.status().Store.Lost), 0)
	restored := l.store.ID()
	want(t, "the id is new", restored != original, true)
	l.live(30)
	l.check(l.Sync(t.Context()))
	after := contentsOf(filepath.Join(l.dir, "up"))
	for name, content := range up {
		want(t, name+" is as the original left it", after[name] == content, true)
	}
	temps := map[float64]bool{}
	for _, r := range l.synced() {
		temps[r.Temp] = true
	}
	want(t, "readings upstream", len(temps), len(l.sent))
	l.restart()
	want(t, "the id after a restart", l.store.ID(), restored)
}

func TestStoredValuesThatDoNotParseAreSetAside(t *testing.T) {
	for prefix, stated := range map[string]string{"rejects": "rejects", "tier": "tier", "k/": "alerts", "version/": "definition"} {
		g := newGateway(t, readings+"CREATE ALERT hot ON readings PER room WHEN temp > 30 PUBLISH TO 'hot/{room}';")
		g.send("a", "{")
		g.charge(50)
		g.measure("a", 35)
		g.check(g.Core.Close())
		for key := range g.store.Each(prefix) {
			g.store.Set(key, []byte{1})
		}
		g.check(g.store.Commit())
		g.crash()
		lost := strings.Join(g.status().Store.Lost, "\n")
		want(t, prefix+" is stated in "+lost, strings.Contains(lost, stated), true)
		want(t, prefix+" is set aside", len(g.storeFiles()[deltastore.AsideDir]) > 0, true)
		g.measure("b", 36)
		want(t, "alerts", g.takeAlerts(), "hot/a firing; hot/b firing")
		g.restart()
		want(t, "the new row", g.rows("SELECT temp FROM readings WHERE room = 'b'"), "36")
		want(t, "losses after a restart", strings.Join(g.status().Store.Lost, "\n"), lost)
	}
}

func TestNewerOutgoingFilesAreRefusedWithNothingTouched(t *testing.T) {
	g := newGateway(t, readings)
	g.measure("a", 1)
	g.check(g.Core.Commit())
	g.kill()
	data := filepath.Join(g.dir, "data")
	g.check(os.Mkdir(filepath.Join(data, "outgoing", "v2"), 0o700))
	g.check(os.Truncate(g.storeFiles()["log"][0], 100)) // An opening would mend this.
	before := contentsOf(data)
	_, err := deltastore.Open(data, deltastore.Options{Check: func() error { return core.RefuseNewer(data) }})
	if err == nil || !strings.Contains(err.Error(), "outgoing format 2") || !maps.Equal(contentsOf(data), before) {
		t.Fatalf("the store has changed, or the refusal is %v", err)
	}
}
