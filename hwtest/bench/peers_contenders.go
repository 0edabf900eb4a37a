//go:build linux

package main

import (
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/crocoedge/crocoedge/hwtest/internal/rig"
)

var (
	telegrafPath = flag.String("peers.telegraf", "", "the path of Telegraf")
	ekuiperPath  = flag.String("peers.ekuiper", "", "the path of eKuiper's kuiperd")
	nodeRedPath  = flag.String("peers.node-red", "node-red", "the path of Node-RED")
	onlyNames    = flag.String("peers.only", "", "a regular expression for the names of the contenders to run")
)

//go:embed peers
var peerFiles embed.FS

// The contenders that targets name.
const (
	ours         = "crocoedge"
	oursSyncing  = "crocoedge, with Parquet"
	bare         = "Bare subscriber"
	telegrafDisk = "Telegraf, disk buffer"
)

// publishedSchema keeps of the view what the peers keep: little more than the open window.
const publishedSchema = telemetryStream + "\nCREATE MATERIALIZED VIEW summary" + telemetryView +
	" PUBLISH TO 'out/{device}' WITH (retention = '1 minute');"

// contender is a program in one configuration.
type contender struct {
	name, program string
	// prepare writes the configuration, and returns how to start the program, after the given wrapper.
	prepare func(t *trial, program string) func(wrapper []string) *rig.Process
}

func (c contender) isOurs() bool { return c.name == ours || c.name == oursSyncing }
func (c contender) isPeer() bool { return !c.isOurs() && c.name != bare }

// contenders returns those that are there, and says which are not.
func contenders(b *bench) []contender {
	only, err := regexp.Compile(*onlyNames)
	rig.Must(b, err)
	all := []contender{
		{bare, rig.Checkout(b, "bin/bare"), prepareBare},
		crocoedge(b, publishedSchema),
		// A small store has small log files, so that a short run holds its share of both Parquet passes.
		{oursSyncing, rig.Checkout(b, "bin/crocoedge"), prepareCrocoedge(publishedSchema, "upstream.interval=10s", "store.max_size=32MiB")},
		{"Telegraf", *telegrafPath, prepareTelegraf("telegraf-memory.conf")},
		{telegrafDisk, *telegrafPath, prepareTelegraf("telegraf-disk.conf")},
		{"eKuiper", *ekuiperPath, prepareEKuiper(false)},
		{"eKuiper, checkpoints", *ekuiperPath, prepareEKuiper(true)},
		{"Node-RED", *nodeRedPath, prepareNodeRed("")},
		{"Node-RED, state saved", *nodeRedPath, prepareNodeRed("yes")},
	}
	return slices.DeleteFunc(all, func(c contender) bool {
		_, err := exec.LookPath(c.program)
		if err != nil && only.MatchString(c.name) {
			fmt.Printf("  %s is left out, as there is no program at %q: see docs/testing.md\n", c.name, c.program)
		}
		return err != nil || !only.MatchString(c.name)
	})
}

func crocoedge(b *bench, schema string, settings ...string) contender {
	return contender{ours, rig.Checkout(b, "bin/crocoedge"), prepareCrocoedge(schema, settings...)}
}

func prepareCrocoedge(schema string, settings ...string) func(*trial, string) func([]string) *rig.Process {
	return func(t *trial, program string) func([]string) *rig.Process {
		t.agent = rig.NewAgent(t.b, schema).On(t.broker).Set(settings...)
		return func(wrapper []string) *rig.Process {
			t.agent.Program = append(wrapper, program)
			defer func() { t.agent.Program = []string{program} }()
			return t.agent.Start().Process
		}
	}
}

func prepareBare(t *trial, program string) func([]string) *rig.Process {
	return t.command(t.b.TempDir(), program, t.broker.URL())
}

func prepareTelegraf(variant string) func(*trial, string) func([]string) *rig.Process {
	return func(t *trial, program string) func([]string) *rig.Process {
		home := t.b.TempDir()
		config := writeUnder(t.b, home, "telegraf.conf", peerFile(t.b, variant)+peerFile(t.b, "telegraf.conf"))
		return t.command(home, program, "--quiet", "--config", config)
	}
}

func prepareNodeRed(save string) func(*trial, string) func([]string) *rig.Process {
	return func(t *trial, program string) func([]string) *rig.Process {
		home := t.b.TempDir()
		settings := writeUnder(t.b, home, "settings.js", peerFile(t.b, "node-red-settings.js"))
		flows := writeUnder(t.b, home, "flows.json", peerFile(t.b, "node-red-flows.json"))
		return t.command(home, "SAVE="+save, program, "--userDir", home, "--settings", settings, flows)
	}
}

func prepareEKuiper(checkpoints bool) func(*trial, string) func([]string) *rig.Process {
	type object = map[string]any
	return func(t *trial, program string) func([]string) *rig.Process {
		encode := func(v object) string {
			text, err := json.Marshal(v)
			rig.Must(t.b, err)
			return string(text)
		}
		rule := func(id, topic, sql string) string {
			options := object{}
			if t.w.perSecond > perSecond {
				options["bufferLength"] = 2 * floodMessages // A rule on a shared stream drops what overflows it.
			}
			if checkpoints {
				options["qos"], options["checkpointInterval"] = 1, "1s"
				options["planOptimizeStrategy"] = object{"enableIncrementalWindow": true}
			}
			sink := object{"server": t.broker.URL(), "topic": topic, "qos": 1, "omitIfEmpty": true, "sendSingle": id == "hot", "enableCache": checkpoints}
			return encode(object{"id": id, "sql": "SELECT split_value(meta(topic), '/', 1) AS device, " + sql, "options": options, "actions": []object{{"mqtt": sink}}})
		}
		home := t.b.TempDir()
		writeUnder(t.b, home, "etc/kuiper.yaml", peerFile(t.b, "ekuiper.yaml"))
		writeUnder(t.b, home, "etc/mqtt_source.yaml", encode(object{"default": object{
			"server": t.broker.URL(), "protocolVersion": "3.1.1", "qos": 1, "clientid": "ekuiper", "enableClientSession": true,
		}}))
		writeUnder(t.b, home, "data/init.json", encode(object{
			"streams": object{"readings": `CREATE STREAM readings (seq BIGINT, temp FLOAT) WITH (TYPE="mqtt", DATASOURCE="sensors/+/env", FORMAT="json", SHARED="true")`},
			"rules": object{
				"hot": rule("hot", "alerts/{{.device}}", "seq, temp FROM readings WHERE temp > 80"),
				"summary": rule("summary", "out/summary",
					"count(*) AS n, avg(temp) AS mean, min(temp) AS low, max(temp) AS high FROM readings GROUP BY device, TUMBLINGWINDOW(ss, 10)"),
			},
		}))
		for _, folder := range []string{"log", "plugins"} {
			rig.Must(t.b, os.Mkdir(filepath.Join(home, folder), 0o700))
		}
		return t.command(home, "KuiperBaseKey="+home, fmt.Sprint("KUIPER__BASIC__PORT=", rig.ReservePort(t.b)),
			fmt.Sprint("KUIPER__BASIC__RESTPORT=", rig.ReservePort(t.b)), fmt.Sprint("KUIPER__SOURCE__HTTPSERVERPORT=", rig.ReservePort(t.b)), program)
	}
}

// command returns how to start a peer. Words with an = before the program set its environment.
func (t *trial) command(home string, words ...string) func([]string) *rig.Process {
	return func(wrapper []string) *rig.Process {
		return rig.Start(t.b, slices.Concat(wrapper, []string{"env", "HOME=" + home, "BROKER=" + t.broker.URL()}, words)...)
	}
}

func peerFile(b *bench, name string) string {
	text, err := peerFiles.ReadFile("peers/" + name)
	rig.Must(b, err)
	return string(text)
}

func writeUnder(b *bench, dir, name, text string) string {
	path := filepath.Join(dir, name)
	rig.Must(b, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(b, os.WriteFile(path, []byte(text), 0o600))
	return path
}
