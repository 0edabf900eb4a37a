// Package pisugar reads a PiSugar battery through its server.
package pisugar

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/crocoedge/crocoedge/boards/internal/lines"
	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// Server is where pisugar-server listens.
type Server struct{ network, address string }

// Parse reads a socket's path, or HOST[:PORT]. The default is the server's own socket.
func Parse(given string) (Server, error) {
	if given == "" || strings.Contains(given, "/") && !strings.Contains(given, "://") {
		return Server{"unix", cmp.Or(given, "/tmp/pisugar-server.sock")}, nil
	}
	address, err := lines.Address(strings.TrimPrefix(given, "tcp://"), "8423")
	return Server{"tcp", address}, err
}

func (s Server) Read(ctx context.Context) (powerpolicy.Reading, error) {
	r, err := s.read(ctx)
	if err != nil {
		return r, fmt.Errorf("PiSugar at %s: %w", s.address, err)
	}
	return r, nil
}

func (s Server) read(ctx context.Context) (r powerpolicy.Reading, err error) {
	conn, err := lines.Dial(ctx, s.network, s.address)
	if err != nil {
		return r, err
	}
	defer conn.Close()
	level, err := get(conn, "battery")
	if err != nil {
		return r, err
	}
	percent, err := text.Number(level)
	if err != nil || *percent < 0 {
		return r, fmt.Errorf("it gives %.60q for the battery's level", level)
	}
	r.Percent = new(min(*percent, 100))
	// The level stands even if the rest cannot be had.
	volts, _ := get(conn, "battery_v")
	r.Volts, _ = text.Number(volts)
	// Older models cannot sense the plug, and only tell that they charge.
	for _, name := range []string{"battery_power_plugged", "battery_charging"} {
		word, _ := get(conn, name)
		if on, err := strconv.ParseBool(word); err == nil {
			if r.External = &on; on {
				break
			}
		}
	}
	return r, nil
}

// get skips button events, and what is left of an earlier error's text.
func get(conn *lines.Conn, name string) (value string, err error) {
	err = conn.Ask("get "+name, func(line string) bool {
		for _, event := range []string{"single", "double", "long"} {
			line = strings.TrimPrefix(line, event)
		}
		var found bool
		value, found = strings.CutPrefix(line, name+":")
		line = strings.ToLower(line)
		return found || strings.HasPrefix(line, "invalid request") || strings.HasPrefix(line, "error")
	})
	return strings.TrimSpace(value), err
}
