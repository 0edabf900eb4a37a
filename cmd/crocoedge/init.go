package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/config"
	"github.com/crocoedge/crocoedge/internal/durable"
	"github.com/crocoedge/crocoedge/internal/row"
)

const (
	configName, schemaName, secretName = "crocoedge.toml", "schema.sql", "mqtt.secret"
	usualBroker                        = "tcp://localhost:1883"

	schemaHead = "-- A first draft by crocoedge init. After a change, run crocoedge check and crocoedge reload.\n\n"
	configHead = `# A first draft by crocoedge init. Paths are relative to this file.

# Names this gateway in topics and uploaded files.
# gateway = "{hostname}"

sql = ["schema.sql"]
data = %s

[mqtt]
# Where the devices publish. With "embedded://127.0.0.1:1883", crocoedge is the broker.
`
	configTail = `
[http]
# A status page. A bare port serves only this machine; any other address needs a token.
# listen = "8090"

[store]
# The oldest raw rows go when the store nears this size. Views keep what they learned.
# max_size = "1GiB"

[power]
# On a battery, views and uploads wait when it runs low. Alerts never do.
# source = "auto"

[upstream]
# Where Parquet files go: a directory, https://… or s3://bucket/prefix.
# url = "/mnt/usb/crocoedge"
# interval = "1h"
`
)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first configuration and schema from live traffic",
		Long: `Watch a broker, or read a capture, and write crocoedge.toml and schema.sql into DIR (by default this one):
a stream for each kind of topic, a view and alerts. It knows Zigbee2MQTT and Tasmota. Ctrl-C ends the watching early.`,
		Example: `  crocoedge init
  CROCOEDGE_MQTT_PASSWORD=… crocoedge init home --broker tcp://hub:1883 --set mqtt.username=pi --for 5m
  crocoedge init --input capture.jsonl`,
		Args: cobra.MaximumNArgs(1),
	}
	options, flags := settingFlags(cmd), cmd.Flags()
	in := agent.Traffic{Starter: true}
	broker := flags.String("broker", "", "the broker's `URL` (default: mqtt.broker if it is set, else "+usualBroker+")")
	force := flags.Bool("force", false, "replace files that are there")
	flags.StringVar(&in.Topic, "topic", "#", "the topic `FILTER` to watch, or to pick from the capture")
	flags.StringVar(&in.Name, "input", "", "read the capture `FILE`, or - for standard input")
	flags.DurationVar(&in.For, "for", 0, "watch for this `DURATION` (30s, unless there is a --count)")
	flags.Int64Var(&in.Count, "count", 0, "stop after `N` messages")
	cmd.MarkFlagsMutuallyExclusive("input", "for")
	_ = flags.MarkHidden("sql") // It has no effect here.
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		o, dir := options(), "."
		if len(args) > 0 {
			dir = args[0]
		}
		settings, err := config.Load(config.Sources{File: o.ConfigFile, Set: o.Set, Environ: os.Environ()})
		if err != nil {
			return &exitError{status: exitInvalid, err: err}
		}
		if *broker != "" || !settings.IsSet("mqtt.broker") {
			settings.MQTT.Broker = cmp.Or(*broker, usualBroker)
			o.Set = append(o.Set, "mqtt.broker="+settings.MQTT.Broker)
		}
		files := draftSettings(settings, o.DataDir)
		for _, file := range files {
			if _, err := os.Lstat(filepath.Join(dir, file.name)); err == nil && !*force {
				return fmt.Errorf("%s is there already; name another directory, or replace it with --force", filepath.Join(dir, file.name))
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		seen, err := survey(cmd, o, in)
		if err != nil {
			return err
		}
		if seen.Streams == 0 {
			return fmt.Errorf("no reading was among %s, so nothing was written; watch for longer with --for, or make a device report", counted(seen.Messages, "message"))
		}
		files[0].text += seen.SQL
		for _, file := range files {
			if err := durable.WriteFile(filepath.Join(dir, file.name), []byte(file.text), file.mode); err != nil {
				return err
			}
		}
		return printNextSteps(cmd, dir, seen)
	})
	return cmd
}

type draft struct {
	name, text string
	mode       fs.FileMode
}

// draftSettings returns the files to write, of which the first still lacks its SQL. A password gets a private one.
func draftSettings(settings *config.Config, data string) []draft {
	quote := func(text string) []byte { return row.AppendJSONString(nil, text) }
	absolute := func(path string) string {
		if whole, err := filepath.Abs(path); err == nil && path != "" {
			return whole
		}
		return path
	}
	m, files := &settings.MQTT, []draft{{schemaName, schemaHead, 0o644}}
	text, secret, mode := fmt.Sprintf(configHead, quote(cmp.Or(absolute(data), "data"))), "", fs.FileMode(0o644)
	if m.Password != "" {
		files, secret = append(files, draft{secretName, m.Password + "\n", 0o600}), secretName
	}
	for _, setting := range [][2]string{
		{"broker", m.Broker}, {"username", m.Username}, {"password_file", secret},
		{"ca_file", absolute(m.CAFile)}, {"cert_file", absolute(m.CertFile)}, {"key_file", absolute(m.KeyFile)},
	} {
		if setting[1] != "" {
			text += fmt.Sprintf("%s = %s\n", setting[0], quote(setting[1]))
		}
	}
	if strings.ContainsAny(m.Broker, "@?") {
		mode = 0o600
	}
	return append(files, draft{configName, text + configTail, mode})
}

func printNextSteps(cmd *cobra.Command, dir string, seen *agent.Inferred) error {
	path := filepath.Join(dir, configName)
	word := path
	if strings.ContainsFunc(path, func(r rune) bool {
		return r < 0x80 && !strings.ContainsRune("/._-", r) && (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9')
	}) {
		word = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), `Wrote %s and %s: %s, the view %s, and the alerts %s.
Alerts are published under alerts/. Once the agent runs, see the view with:
  crocoedge query --config %s "SELECT * FROM %[4]s"
Start it now:
  crocoedge run --config %[6]s
`, path, filepath.Join(dir, schemaName), counted(seen.Streams, "stream"), seen.View, strings.Join(seen.Alerts, ", "), word)
	return err
}
