package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/clientpush"
	"github.com/crocoedge/crocoedge/cmd/crocoedge/internal/pack"
	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/tablefile"
	"github.com/crocoedge/crocoedge/internal/textfile"
)

type packFlags struct {
	pack.Options
	input, output, topic, arrivalField string
	text, csv                          []string
}

func newPackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack FILE",
		Short: "Turn a CSV file or a capture into a capture of blocks",
		Long: `Turn a CSV file or a capture into a capture of blocks, topic by topic, for replay.
A CSV file needs a header. Of a capture, JSON objects and numbers are packed, and other messages are copied.`,
		Example: `  crocoedge pack readings.csv --topic 'sensors/{device}/env' --output blocks.jsonl
  crocoedge pack capture.jsonl --rows 1000 | crocoedge replay --sql schema.sql --input -`,
		Args: cobra.MaximumNArgs(1),
	}
	f, flags := &packFlags{}, cmd.Flags()
	flags.StringVar(&f.input, "input", "", "the `FILE` to pack, or - for a capture on standard input")
	flags.StringVarP(&f.output, "output", "o", "-", "write the blocks to `FILE`")
	flags.StringVar(&f.topic, "topic", "", "for CSV, the `TOPIC`, which may hold {column}; for a capture, a filter of the topics to pack")
	flags.IntVar(&f.Rows, "rows", 100, "the most readings in a block")
	flags.IntVar(&f.Bytes, "bytes", 256<<10, "the most bytes that a block could take")
	flags.Uint64Var(&f.Boot, "boot", 0, "the blocks' boot number (default random)")
	flags.BoolVar(&f.Plain, "plain", false, "use encoding 0 in place of the smallest")
	flags.BoolVar(&f.SummaryOnly, "summary-only", false, "leave out the data; pack again with the same --boot for the answers to pulls")
	flags.DurationVar(&f.Hold, "hold", 0, "with --summary-only, how long the data is said to be held (default a day)")
	flags.StringVar(&f.arrivalField, "arrival-field", "ts", "the `FIELD` that keeps the arrival time of a message with no time, or '' for none")
	flags.StringSliceVar(&f.text, "text", nil, "CSV `COLUMNS` to keep as text")
	flags.StringArrayVar(&f.csv, "csv", nil, "how to read CSV, as `OPTION=VALUE`: delimiter, decimal, date_format, day_first, timezone or encoding")
	cmd.PreRunE = f.check
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error { return f.run(cmd) })
	return cmd
}

func (f *packFlags) check(cmd *cobra.Command, args []string) error {
	switch {
	case (len(args) == 1) == (f.input != ""):
		return errors.New("name one file to pack")
	case f.Rows < 1 || f.Rows > clientpush.MaxRows:
		return fmt.Errorf("--rows must be from 1 to %d", clientpush.MaxRows)
	case f.Bytes < 1024:
		return errors.New("--bytes must be 1024 or more")
	case f.Hold < 0 || f.Hold > 0 && !f.SummaryOnly:
		return errors.New("--hold must be positive, and needs --summary-only")
	case len(args) == 1:
		f.input = args[0]
	}
	if !cmd.Flags().Changed("boot") {
		f.Boot = rand.Uint64()
	}
	_, err := f.csvOptions()
	return err
}

func (f *packFlags) csvOptions() (map[string]string, error) {
	options := map[string]string{}
	for _, option := range f.csv {
		name, value, _ := strings.Cut(option, "=")
		if name == "format" || name == "header" || !slices.Contains(tablefile.Options, name) {
			return nil, fmt.Errorf("--csv has no option %q", name)
		}
		if err := tablefile.CheckOption(name, value); err != nil {
			return nil, err
		}
		options[name] = value
	}
	return options, nil
}

func (f *packFlags) run(cmd *cobra.Command) (err error) {
	in := cmd.InOrStdin()
	if f.input != "-" {
		file, err := os.Open(f.input)
		if err != nil {
			return err
		}
		defer file.Close()
		if sameFile(file, f.output) {
			return &exitError{status: exitInvalid, err: fmt.Errorf("%s is the input, and would be overwritten", f.input)}
		}
		in = file
	}
	out, err := create(cmd, f.output)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	p := pack.New(out, f.Options)
	skipped, err := f.add(cmd, p, bufio.NewReader(in))
	if err != nil {
		return err
	}
	if err := p.Close(); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Readings: %d. Blocks: %d, of %d bytes in all. Messages copied: %d.\n", p.Readings, p.Blocks, p.BlockBytes, p.Copied)
	if skipped > 0 {
		return fmt.Errorf("lines left out: %d", skipped)
	}
	return nil
}

func (f *packFlags) add(cmd *cobra.Command, p *pack.Packer, in *bufio.Reader) (skipped int, err error) {
	if !isCapture(in) {
		if f.input == "-" {
			return 0, errors.New("standard input does not start as a capture does; CSV must be in a file")
		}
		options, _ := f.csvOptions() // check has tried them.
		return 0, p.AddCSV(cmd.Context(), pack.CSV{File: catalog.File{Path: f.input, Options: options}, Topic: f.topic, Text: f.text})
	}
	const mostShown = 10
	err = p.AddCapture(cmd.Context(), pack.Capture{Input: in, Name: f.input, Filter: f.topic, ArrivalField: f.arrivalField, Skipped: func(err error) {
		if skipped++; skipped <= mostShown {
			complain(cmd, err)
		}
	}})
	return skipped, err
}

// isCapture reports whether the input is gzipped, or has a line that starts with a brace near its start.
func isCapture(in *bufio.Reader) bool {
	start, _ := in.Peek(in.Size()) // A short input is all there is to go by.
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(start)))
	return bytes.HasPrefix(start, []byte("\x1f\x8b")) || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) || bytes.Contains(text, []byte("\n{\""))
}
