// Package boards reads a gateway's battery and CPU. An unknown level is a
// normal reading, and is never reported as 0%. A read may wait on a slow bus,
// so keep it off the path of messages. The package is not offered as an API.
package boards

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Battery is a source of power readings.
type Battery interface {
	Read() (powerpolicy.Reading, error)
}

// OpenBattery returns the driver that a power.source names. It does no I/O,
// since a supply may appear after the agent has started.
func OpenBattery(source string) (Battery, error) {
	driver, argument, _ := strings.Cut(source, ":")
	switch {
	case source == "" || source == "auto":
		return sysfsBattery{root: "/sys", optional: true}, nil
	case source == "none":
		return noBattery{}, nil
	case driver == "sysfs":
		return sysfsBattery{root: cmp.Or(argument, "/sys")}, nil
	case driver == "file" && argument == "":
		return nil, errors.New("the power source has no path; write file:PATH")
	case driver == "file":
		return fileBattery{path: argument}, nil
	}
	return nil, fmt.Errorf("power source %q is not supported yet; use auto, none, sysfs:ROOT or file:PATH", source)
}

type noBattery struct{}

func (noBattery) Read() (powerpolicy.Reading, error) { return powerpolicy.Reading{}, nil }
