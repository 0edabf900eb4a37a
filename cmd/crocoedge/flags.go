package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
	"github.com/crocoedge/crocoedge/internal/report"
)

// settingFlags adds the flags that every command with a configuration shares, and returns their reader.
func settingFlags(cmd *cobra.Command) func() agent.Options {
	o := agent.Options{AsOwner: true}
	flags := cmd.Flags()
	flags.StringVar(&o.ConfigFile, "config", "", "configuration `FILE` (default /etc/crocoedge/crocoedge.toml, if it exists)")
	flags.StringArrayVar(&o.SQLFiles, "sql", nil, "schema `FILE` or glob; repeatable")
	flags.StringVar(&o.DataDir, "data", "", "the store's `DIR`")
	flags.StringArrayVar(&o.Set, "set", nil, "a setting, as `KEY=VALUE`; repeatable")
	return func() agent.Options {
		o.Log = cmd.ErrOrStderr()
		return o
	}
}

type formatValue struct{ report.Format }

func formatFlag(cmd *cobra.Command, byDefault report.Format) *formatValue {
	f := &formatValue{byDefault}
	cmd.Flags().Var(f, "format", "table, json or csv")
	return f
}

func (f *formatValue) String() string { return string(f.Format) }
func (f *formatValue) Type() string   { return "FORMAT" }

func (f *formatValue) Set(text string) (err error) {
	f.Format, err = report.ParseFormat(text)
	return err
}

// withClient reaches the agent, or opens its store, for the time of a call.
func withClient(cmd *cobra.Command, o agent.Options, use func(*agent.Client) error) error {
	client, err := agent.Connect(cmd.Context(), o)
	if err != nil {
		return err
	}
	return errors.Join(use(client), client.Close())
}
