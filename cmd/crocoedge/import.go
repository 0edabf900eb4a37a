package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import STREAM FILE...",
		Short: "Backfill a stream from CSV or JSON Lines, firing no alerts",
		Long: `Backfill a stream from CSV or JSON Lines, perhaps gzipped; - is standard input. The agent may be running or not.
Every file is checked before a row is stored. No alert fires. Run again, it goes on where it stopped and doubles nothing.`,
		Example: `  crocoedge import --data ./data readings history.csv
  crocoedge import readings cellar.csv --value room=cellar --column temp=Temperatur --timezone Europe/Berlin`,
		Args: cobra.MinimumNArgs(2),
	}
	options, flags := settingFlags(cmd), cmd.Flags()
	var o agent.ImportOptions
	flags.StringArrayVar(&o.Columns, "column", nil, "read a column from another header or JSON path, as `COLUMN=HEADER`; repeatable")
	flags.StringArrayVar(&o.Values, "value", nil, "fill a column where the file does not, as `COLUMN=VALUE`; repeatable")
	flags.BoolVar(&o.SkipBad, "skip-bad", false, "leave out bad rows, and store the rest")
	flags.BoolVar(&o.Partial, "partial", false, "store NULL in columns that the file lacks, though it has others")
	flags.BoolVar(&o.Again, "again", false, "store rows even if they are in the stream already")
	flags.BoolVar(&o.DryRun, "dry-run", false, "check the files, and store nothing")
	reading := map[string]string{
		"timezone":    "the `ZONE` of times that name none (default: the stream's)",
		"delimiter":   "the `CHARACTER` between fields, or tab",
		"decimal":     "the decimal `MARK`: . or ,",
		"date_format": "a `FORMAT` such as '%d/%m/%Y %H:%M'",
		"day_first":   "read 01/02/2026 as 1 February; =false reads it as 2 January",
		"encoding":    "the `NAME` of the encoding: utf-8 or windows-1252",
	}
	flagOf := strings.NewReplacer("_", "-").Replace
	for name, usage := range reading {
		if name == "day_first" {
			flags.Bool(flagOf(name), false, usage)
		} else {
			flags.String(flagOf(name), "", usage)
		}
	}
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		o.Reading = map[string]string{}
		for name := range reading {
			if flag := flags.Lookup(flagOf(name)); flag.Changed {
				o.Reading[name] = flag.Value.String()
			}
		}
		return runImport(cmd, options(), args[0], args[1:], o)
	})
	return cmd
}

func runImport(cmd *cobra.Command, settings agent.Options, stream string, paths []string, o agent.ImportOptions) error {
	var files []agent.ImportFile
	for _, path := range paths {
		file, size, err := openSeekable(cmd, path)
		if err != nil {
			return err
		}
		defer file.Close()
		if path == "-" {
			path = "stdin"
		}
		files = append(files, agent.ImportFile{Name: path, Data: file, Size: size})
	}
	progress := newProgress(cmd.ErrOrStderr(), nil)
	settings.Log, o.Progress = progress, progress.showStage
	o.Warn = func(text string) { fmt.Fprintln(progress, "crocoedge:", text) }
	return withClient(cmd, settings, func(client *agent.Client) error {
		outcomes, err := client.Import(cmd.Context(), stream, files, o)
		fmt.Fprint(progress)
		for _, outcome := range outcomes {
			fmt.Fprintln(cmd.OutOrStdout(), describeImport(outcome, o.DryRun))
		}
		if err != nil && cmd.Context().Err() != nil {
			err = errors.New("interrupted")
		}
		switch {
		case err == nil, agent.IsInvalid(err):
			return err
		case outcomes == nil:
			return fmt.Errorf("%w (nothing was stored)", err)
		}
		return fmt.Errorf("%w; the same command goes on from there, and doubles nothing", err)
	})
}

// openSeekable copies what can be read only once to a file that vanishes when it is closed.
func openSeekable(cmd *cobra.Command, path string) (*os.File, int64, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, 0, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
		defer file.Close()
		in = file
	}
	spool, err := os.CreateTemp("", "crocoedge-import-")
	if err != nil {
		return nil, 0, err
	}
	_ = os.Remove(spool.Name())
	size, err := io.Copy(struct{ io.Writer }{spool}, in)
	if err != nil {
		return nil, 0, errors.Join(err, spool.Close())
	}
	return spool, size, nil
}

func describeImport(o agent.Imported, dryRun bool) string {
	text := fmt.Sprintf("%s: %s from %s to %s: ", o.File, counted(o.Rows, "row"), o.First.Format(time.RFC3339), o.Last.Format(time.RFC3339))
	if dryRun {
		text += "checked only"
	} else {
		text += fmt.Sprint(o.Stored, " stored")
	}
	add := func(n int64, what string) {
		if n > 0 {
			text += fmt.Sprint(", ", n, " ", what)
		}
	}
	add(o.Earlier, "imported before (--again stores them again)")
	add(o.Known, "in the stream already")
	add(o.Filtered, "left out by the stream's WHERE")
	add(o.Repeats, "dropped by the stream's unique")
	if !dryRun {
		add(o.Rows-o.Done, "still to do")
	}
	if o.Bad > 0 {
		text += "; skipped " + counted(o.Bad, "bad row")
	}
	return text
}

func (p *progress) showStage(stage, file string, share float64) {
	every, end := 2*time.Second, "\n"
	if p.terminal {
		every, end = 100*time.Millisecond, ""
	}
	if time.Since(p.shown) >= every {
		fmt.Fprintf(p, "%s %s: %.0f%%%s", stage, filepath.Base(file), 100*share, end)
		p.shown, p.drawn = time.Now(), p.terminal
	}
}
