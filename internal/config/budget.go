package config

import (
	"strings"
	"time"
)

// Budget is so many bytes in each period. Its zero value is no budget.
type Budget struct {
	Bytes  int64
	Period Period
}

// Period is either some calendar months or a fixed length.
type Period struct {
	months int
	length time.Duration
}

// Around returns the start and the end of the period that has a time in it. All three are in
// microseconds since 1970. Days start at midnight UTC, and weeks on Monday.
func (p Period) Around(micros int64) (start, end int64) {
	t := time.UnixMicro(micros).UTC()
	if p.months == 0 {
		t = t.Truncate(p.length)
		return t.UnixMicro(), t.Add(p.length).UnixMicro()
	}
	t = time.Date(t.Year(), t.Month()-(t.Month()-1)%time.Month(p.months), 1, 0, 0, 0, 0, time.UTC)
	return t.UnixMicro(), t.AddDate(0, p.months, 0).UnixMicro()
}

func budget(to *Budget) setter {
	return func(s setting) *Error {
		word := strings.ToLower(s.word())
		if *to = (Budget{}); word == "" || word == "none" {
			return nil
		}
		amount, period, _ := strings.Cut(strings.Replace(word, " per ", "/", 1), "/")
		bytes, err := ParseSize(strings.TrimSpace(amount))
		switch period = strings.TrimSpace(period); strings.TrimLeft(strings.TrimPrefix(period, "1"), " ") {
		case "month", "mo":
			to.Period.months = 1
		case "year":
			to.Period.months = 12
		default:
			if strings.TrimLeft(period, "0123456789.") == period && period != "m" {
				period = "1" + period
			}
			to.Period.length, _ = parseDuration(period)
		}
		if err != nil || to.Period.months == 0 && to.Period.length < time.Second {
			return s.fault(`write it like "30MB/month", or with day or week`, "%.40q is not a budget", s.word())
		}
		if to.Bytes = bytes; bytes == 0 {
			return s.fault(`write "none" for no limit`, "%.40q is not a budget: it allows nothing", s.word())
		}
		return nil
	}
}

// IsSet reports whether a key was given a value, rather than left at its default.
func (c *Config) IsSet(key string) bool {
	_, set := c.origins[key]
	return set
}
