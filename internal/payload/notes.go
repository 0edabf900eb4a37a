package payload

import (
	"fmt"

	"github.com/crocoedge/crocoedge/internal/row"
)

// Notes counts what was wrong in the needed columns of a message that was accepted.
type Notes struct {
	// BadValues became NULL, and BadTimes are event times that became the arrival time or whose rows were refused.
	BadValues, BadTimes int
	// FalseSummary is set if a block's rows belie the summary of a column that was decoded.
	FalseSummary bool
}

// fault is why a value was not kept.
type fault uint8

const (
	noFault fault = iota
	wrongType
	notWhole
	outOfRange
	ambiguousComma
	repeatedTooOften
	timeMissing
	timeUnset
	timeAhead
	timeTooOld
	rowsNotArray
	falseSummary
)

var faultCauses = [...]string{
	notWhole:         "is not a whole number",
	outOfRange:       "is out of range",
	ambiguousComma:   "is ambiguous (set decimal = ',' if the comma is a decimal mark)",
	repeatedTooOften: "is too long to repeat in so many rows",
	timeUnset:        "is before 2001",
	timeAhead:        "is more than a day after arrival",
	timeTooOld:       "is older than max_age",
}

var typeCauses = [...]string{
	row.Bool:      "is not on, off, true, false, 1 or 0",
	row.Int:       "is not a number",
	row.Float:     "is not a number",
	row.Timestamp: "is not an RFC 3339 time or an epoch number",
	row.Date:      "is not a date such as 2026-03-01",
	row.Interval:  "is not an interval such as 5 minutes",
}

const maxShownBytes = 64

// problem is a message's first fault, kept unformatted because few are ever shown.
type problem struct {
	fault  fault
	column *column
	shown  []byte
}

// note counts a fault and keeps the first. c is nil if no column is at fault.
func (d *Decoder) note(c *column, f fault, v *value, spelling []byte) {
	d.count(c, f)
	if p := &d.problem; p.fault == noFault {
		p.fault, p.column = f, c
		p.shown = v.appendSpelling(p.shown[:0], spelling[:min(len(spelling), maxShownBytes)])
		if len(spelling) > maxShownBytes {
			p.shown = append(p.shown, "..."...)
		}
	}
}

func (d *Decoder) count(c *column, f fault) {
	switch {
	case f == noFault:
	case c != nil && c.EventTime:
		d.notes.BadTimes++
	default:
		d.notes.BadValues++
	}
}

// Problem describes the last Decode's false summary, or else its first bad value or
// time, or is "" if there was none. It is safe to print. Summarize clears it.
func (d *Decoder) Problem() string {
	p := &d.problem
	cause := faultCauses[min(p.fault, timeTooOld)]
	instead := "the arrival time is used"
	if d.rejectBadTime {
		instead = "the row is refused"
	}
	switch p.fault {
	case noFault:
		return ""
	case rowsNotArray:
		return "the value at the rows path is not an array, so it gave no rows"
	case falseSummary:
		return fmt.Sprintf("column %q: the block's summary is false: %s", p.column.Name, p.shown)
	case timeMissing:
		return fmt.Sprintf("column %q: the time is missing, so %s", p.column.Name, instead)
	case wrongType:
		cause = typeCauses[p.column.Type]
	}
	outcome := "it is NULL"
	if p.column.EventTime {
		outcome = instead
	}
	return fmt.Sprintf("column %q: %q %s, so %s", p.column.Name, p.shown, cause, outcome)
}
