package tablefile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crocoedge/crocoedge/internal/zones"
)

// Options names the WITH options that say how a file is read.
var Options = []string{"format", "delimiter", "header", "decimal", "date_format", "day_first", "timezone", "encoding"}

// CheckOption says what is wrong with the value of one of Options.
func CheckOption(name, value string) error { return new(options).set(name, value) }

// options holds what the user has settled. A zero field is left to the file.
type options struct {
	format, header, dayFirst, encoding string
	delimiter, decimal                 rune
	// layout is date_format as package time spells it.
	layout string
	zone   *time.Location
}

func (o *options) set(name, value string) (err error) {
	choose := func(allowed ...string) string {
		if !slices.Contains(allowed, strings.ToLower(value)) {
			err = fmt.Errorf("the option %s cannot be %q: the choices are '%s'", name, value, strings.Join(allowed, "', '"))
		}
		return strings.ToLower(value)
	}
	switch name {
	case "format":
		o.format = choose("csv", "json")
	case "header":
		o.header = choose("true", "false")
	case "day_first":
		o.dayFirst = choose("true", "false")
	case "encoding":
		o.encoding = choose("utf-8", "utf-16", "windows-1252", "latin-1")
	case "decimal":
		o.decimal, _ = utf8.DecodeRuneInString(choose(".", ","))
	case "delimiter":
		o.delimiter, err = delimiterOption(value)
	case "date_format":
		o.layout, err = layoutOption(value)
	case "timezone":
		if o.zone, err = zones.Load(value); err != nil || value == "" || value == "Local" {
			err = fmt.Errorf("unknown time zone %q: write it like 'Europe/Berlin'", value)
		}
	}
	return err
}

func delimiterOption(value string) (rune, error) {
	if value == `\t` || strings.EqualFold(value, "tab") {
		return '\t', nil
	}
	r, size := utf8.DecodeRuneInString(value)
	if size != len(value) || r == utf8.RuneError || strings.ContainsRune("\"\r\n\x00", r) {
		return 0, errors.New("the option delimiter must be 'tab' or one character, other than a quote or a line break")
	}
	return r, nil
}

var directives = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "1", 'd': "2", 'b': "Jan", 'B': "January", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "3", 'M': "04", 'S': "05", 'p': "PM", 'z': "Z07:00", 'j': "002",
}

func layoutOption(format string) (string, error) {
	var layout strings.Builder
	for i := 0; i < len(format); i++ {
		switch c := format[i]; {
		case c == '%' && i+1 < len(format) && directives[format[i+1]] != "":
			i++
			layout.WriteString(directives[format[i]])
		case c == '%' || c == '_' || c >= '0' && c <= '9':
			return "", errors.New("date_format takes %Y %y %m %d %j %b %B %a %A %H %I %M %S %p and %z, and neither digits nor _")
		default:
			layout.WriteByte(c)
		}
	}
	if !strings.Contains(strings.ToLower(format), "%y") {
		return "", errors.New("date_format needs a year: write it like '%d/%m/%Y %H:%M'")
	}
	return layout.String(), nil
}
