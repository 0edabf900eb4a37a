package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/internal/row"
	"github.com/crocoedge/crocoedge/internal/suggest"
)

// Format is a way of printing.
type Format string

// Table is for people, and may change; JSON and CSV are for programs.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
)

// ParseFormat reads the value of --format.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(name)); f {
	case Table, JSON, CSV:
		return f, nil
	}
	return "", unknownFormat(Format(name))
}

func unknownFormat(f Format) error {
	hint := suggest.Hint(string(f), []string{string(Table), string(JSON), string(CSV)})
	if hint == "" {
		hint = "use table, json or csv"
	}
	return fmt.Errorf("unknown format %q; %s", f, hint)
}

// PrintError prints the JSON line of a failed statement.
func PrintError(w io.Writer, err error) error {
	_, err = w.Write(append(row.AppendJSONString([]byte(`{"error":`), err.Error()), "}\n"...))
	return err
}

// appendCSV appends text as a field. It quotes the empty string, to tell it from NULL.
func appendCSV(to []byte, text string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	// A semicolon or a tab separates fields in some spreadsheets, and could start a formula in mid-field.
	if text != "" && !strings.ContainsAny(text, ",;\t\"\r\n") && strings.TrimSpace(text) == text {
		return append(to, text...)
	}
	return append(append(append(to, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// isFormula reports whether a spreadsheet could run text. A signed number is harmless.
func isFormula(text string) bool {
	trimmed := strings.TrimLeft(text, " \n")
	if trimmed == "" || !strings.ContainsRune("=+-@\t\r", rune(trimmed[0])) {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err != nil || strings.Trim(text, "0123456789.eE+-") != ""
}
