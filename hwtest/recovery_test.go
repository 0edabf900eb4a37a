//go:build integration && linux

package hwtest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

type repairOutcome struct{ Damaged, Lost []string }

func repair(t *testing.T, agent *rig.Agent) (outcome repairOutcome) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(agent.Command("repair", "--format", "json").Output()), &outcome))
	return outcome
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	for _, path := range rig.Files(dir) {
		files[path] = rig.Read(t, path)
	}
	return files
}

func TestBackupAndRepair(t *testing.T) {
	t.Parallel()
	port := rig.ReservePort(t)
	agent := newAgent(t, counterSchema, "mqtt.broker="+rig.URL("embedded", port)).Start()
	device := rig.Dial(t, rig.URL("tcp", port))
	for n := range 3 {
		agent.WaitUntil("an acknowledgement", device.Offer("count/a", numbered(700+n)))
	}
	early, late := filepath.Join(t.TempDir(), "early"), filepath.Join(t.TempDir(), "late")
	equal(t, "backup of a running agent", agent.Command("backup", early).ExitStatus(), 0)
	equal(t, "backup over another", agent.Command("backup", early).ExitStatus(), 1)
	agent.WaitUntil("an acknowledgement", device.Offer("count/a", numbered(703)))
	equal(t, "files damaged in the running agent", len(repair(t, agent).Damaged), 0)
	agent.Stop()
	equal(t, "backup of a stopped store", agent.Command("backup", late).ExitStatus(), 0)

	restore := func(backup string) {
		rig.Must(t, os.RemoveAll(agent.Data))
		rig.Must(t, os.CopyFS(agent.Data, os.DirFS(backup)))
	}
	restore(late)
	agent.Start()
	requireNumbers(t, agent, 700, 701, 702, 703)
	agent.Stop()

	restore(early)
	log := rig.Files(filepath.Join(agent.Data, "log"))[0]
	rig.Must(t, os.WriteFile(log, bytes.ReplaceAll([]byte(rig.Read(t, log)), []byte(numbered(701)), []byte(numbered(999))), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(agent.Data, "lock"), nil, 0o600))
	before := filesUnder(t, agent.Data)
	equal(t, "a dry run on damage", agent.Command("repair", "--dry-run").ExitStatus(), 1)
	equal(t, "a dry run changes nothing", reflect.DeepEqual(filesUnder(t, agent.Data), before), true)
	mended := repair(t, agent)
	if len(mended.Lost) == 0 || !strings.Contains(mended.Lost[0], "(between 20") || len(mended.Damaged) != 1 {
		t.Fatalf("the repair found %q", mended)
	}
	equal(t, "files set aside", len(rig.Files(filepath.Join(agent.Data, "damaged"))), 1)
	equal(t, "a dry run after the repair", agent.Command("repair", "--dry-run").ExitStatus(), 0)
	if got := storedNumbers(agent); !slices.Equal(got, []int{700, 702}) {
		t.Fatalf("the repaired store holds %v", got)
	}
}
