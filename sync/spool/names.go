package spool

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/crocoedge/crocoedge/internal/row"
)

// NullDay is the partition of NULL times, and of those outside the years 1 to
// 9999, which other engines do not read as a date in a folder's name.
const NullDay int64 = math.MinInt64

const (
	firstDay, lastDay = -719162, 2932896
	levelSeparator    = "+"
	extension         = ".parquet"
	maxWordBytes      = 64
)

// DayOf returns the partition of a TIMESTAMP or DATE: its UTC day since 1970, or NullDay.
func DayOf(v row.Value) int64 {
	day := v.I
	if v.Type == row.Timestamp {
		day = row.FloorDiv(v.I, row.Day)
	}
	if v.IsNull() || day < firstDay || day > lastDay {
		return NullDay
	}
	return day
}

// dayLevel returns what precedes the name of a file of that day.
func dayLevel(day int64) string {
	if day == NullDay {
		return "dt=__HIVE_DEFAULT_PARTITION__" + levelSeparator
	}
	return "dt=" + time.Unix(day*(row.Day/row.Second), 0).UTC().Format(time.DateOnly) + levelSeparator
}

// dayOfName is the inverse of dayLevel. It returns the rest of the name too.
func dayOfName(name string) (day int64, rest string, daily bool) {
	level, rest, daily := strings.Cut(name, levelSeparator)
	if !daily {
		return NullDay, name, false
	}
	date, err := time.Parse("dt="+time.DateOnly, level)
	if err != nil {
		return NullDay, rest, true
	}
	return date.Unix() / (row.Day / row.Second), rest, true
}

// fromOfName returns the first log position of a stream's file.
func fromOfName(name string) uint64 {
	words := strings.Split(name, "-")
	from, _ := strconv.ParseUint(words[max(0, len(words)-3)], 10, 64)
	return from
}

// Prefix starts the name of each file of a gateway's store.
func Prefix(gateway, storeID string) string { return safeWord(gateway) + "-" + safeWord(storeID) }

// safeWord makes text fit to start a file's name. Spark and Arrow pass over
// names that start with a dot or an underscore.
func safeWord(text string) string {
	word := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' || r == '.' {
			return r
		}
		return '_'
	}, text)
	if word = strings.TrimLeft(word, "._-"); word == "" {
		return "unnamed"
	}
	return word[:min(len(word), maxWordBytes)]
}

// relationFolder percent-encodes what a path, a glob or a Hive reader would act on.
func relationFolder(name string) string {
	var folder []byte
	for i, c := range []byte(name) {
		if c < ' ' || c == 0x7f || c == '.' && i == 0 || strings.IndexByte(`/\%=*?[]{}:`, c) >= 0 {
			folder = fmt.Appendf(folder, "%%%02X", c)
		} else {
			folder = append(folder, c)
		}
	}
	return string(folder)
}

// lot is the files of one relation that were staged together.
type lot struct {
	number   uint64
	view     bool
	to       uint64 // 0 for a view
	relation string // its folder upstream
	summed   bool   // it has a list of checksums
	files    int    // still on disk
}

func (l *lot) folderName() string {
	kind := "stream"
	if l.view {
		kind = "view"
	}
	return fmt.Sprintf("%d.%s.%d.%s", l.number, kind, l.to, l.relation)
}

func parseLot(name string) (*lot, bool) {
	parts := strings.SplitN(name, ".", 4)
	if len(parts) != 4 {
		return nil, false
	}
	l := &lot{view: parts[1] == "view", relation: parts[3]}
	l.number, _ = strconv.ParseUint(parts[0], 10, 64)
	l.to, _ = strconv.ParseUint(parts[2], 10, 64)
	return l, l.folderName() == name
}

// list returns the lot's files, which are in dir.
func (l *lot) list(dir string) ([]*file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []*file
	sums, summed := readSums(dir)
	l.summed = summed
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		files = append(files, &file{lot: l, name: entry.Name(), size: info.Size(), rank: l.number, sum: sums[entry.Name()]})
	}
	return files, nil
}
