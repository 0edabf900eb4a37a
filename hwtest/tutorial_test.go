//go:build integration && linux

package hwtest

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
	"github.com/crocoedge/crocoedge/internal/doctest"
)

// The commands are not edited. The environment and the mosquitto clients' own settings move them to reserved ports.
func TestTutorialRunsAsWritten(t *testing.T) {
	t.Parallel()
	broker, page, dir, settings := rig.StartBroker(t), rig.ReservePort(t), t.TempDir(), t.TempDir()
	for _, client := range []string{"mosquitto_pub", "mosquitto_sub"} {
		rig.Must(t, os.WriteFile(filepath.Join(settings, client), fmt.Appendf(nil, "-h 127.0.0.1\n-p %d\n", broker.Port), 0o600))
	}
	terminal := openTerminal(t, dir, "XDG_CONFIG_HOME="+settings, "CROCOEDGE_MQTT_BROKER="+broker.URL(),
		fmt.Sprintf("CROCOEDGE_HTTP_LISTEN=%d", page), "CROCOEDGE_POWER_SOURCE=none", "CROCOEDGE_CLOCK_TRUST=always")
	served := false
	terminal.follow(rig.Checkout(t, "docs/tutorial.md"), func(commands string) {
		if strings.HasPrefix(commands, "crocoedge status") {
			answer, err := http.Get(rig.URL("http", page))
			rig.Must(t, err)
			defer answer.Body.Close()
			served = answer.StatusCode == http.StatusOK
		}
	})
	equal(t, "the status page was served", served, true)
	equal(t, "the configuration turns it on", strings.Contains(rig.Read(t, filepath.Join(dir, "home/crocoedge.toml")), "\nlisten = \"8090\"\n"), true)
}

// terminal is one shell, in which any command that fails ends the test.
type terminal struct {
	t      *testing.T
	keys   io.Writer
	screen string
	ended  chan struct{}
}

func openTerminal(t *testing.T, dir string, environment ...string) *terminal {
	t.Helper()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	rig.Must(t, err)
	defer screen.Close()
	shell := exec.Command("bash", "-e", "-o", "pipefail")
	shell.Env = slices.Concat(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CROCOEDGE_") }), environment,
		[]string{"CROCOEDGE_CONFIG=" + os.DevNull, "PATH=" + filepath.Dir(rig.Checkout(t, "bin/crocoedge")) + ":" + os.Getenv("PATH")})
	shell.Dir, shell.Stdout, shell.Stderr, shell.SysProcAttr = dir, screen, screen, &syscall.SysProcAttr{Setpgid: true}
	keys, err := shell.StdinPipe()
	rig.Must(t, err)
	rig.Must(t, shell.Start())
	term := &terminal{t: t, keys: keys, screen: screen.Name(), ended: make(chan struct{})}
	go func() {
		_ = shell.Wait() // enter tells.
		close(term.ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // With its background jobs.
		<-term.ended
		if t.Failed() {
			screen := rig.Read(t, term.screen)
			t.Logf("the screen:\n%s", screen[max(0, len(screen)-4000):])
		}
	})
	return term
}

// follow enters a page's sh blocks in order, and waits for the text block that stands after one.
func (term *terminal) follow(page string, after func(commands string)) {
	blocks, _ := doctest.Parse(rig.Read(term.t, page))
	checked := 0
	for i, b := range blocks {
		if b.Language != "sh" || b.NotRun != "" {
			continue
		}
		from := len(rig.Read(term.t, term.screen))
		term.enter(b.Text)
		if i+1 < len(blocks) && blocks[i+1].Language == "text" {
			checked++
			rig.Wait(term.t, fmt.Sprintf("the output at %s:%d", page, blocks[i+1].Line), func() bool {
				missing := doctest.Missing(blocks[i+1].Text, rig.Read(term.t, term.screen)[from:])
				// A reading may still be on its way, as we type faster than any reader.
				if missing != "" && strings.HasPrefix(b.Text, "crocoedge query") {
					term.enter(b.Text)
				} else if missing != "" && strings.Contains(b.Text, "crocoedge replay") {
					term.t.Fatalf("%s: the output lacks %s", page, missing)
				}
				return missing == ""
			})
		}
		if after != nil {
			after(b.Text)
		}
	}
	if checked == 0 {
		term.t.Fatalf("%s shows no output", page)
	}
}

// enter returns when the commands have ended, or gone to the background.
func (term *terminal) enter(commands string) {
	done := filepath.Join(term.t.TempDir(), "done")
	_, err := fmt.Fprintf(term.keys, "%s: > '%s'\n", commands, done)
	rig.Must(term.t, err)
	rig.Wait(term.t, commands, func() bool {
		select {
		case <-term.ended:
			term.t.Fatalf("this failed:\n%s", commands)
		default:
		}
		_, err := os.Stat(done)
		return err == nil
	})
}
