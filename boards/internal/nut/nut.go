// Package nut reads a UPS from Network UPS Tools. It never logs in, since
// the UPS's primary would then wait for the agent before it shuts down.
package nut

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/crocoedge/crocoedge/boards/internal/lines"
	"github.com/crocoedge/crocoedge/boards/internal/text"
	"github.com/crocoedge/crocoedge/powerpolicy"
)

// lowPercent is the level of a UPS that says only that it is low.
const lowPercent = 5

// UPS is one unit of a server. With no name, it is the server's only one.
type UPS struct{ name, address string }

// Parse reads [UPS][@HOST[:PORT]], as upsc does.
func Parse(given string) (UPS, error) {
	name, host, _ := strings.Cut(given, "@")
	if strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}) {
		return UPS{}, errors.New("the name of a UPS has only letters, digits, dots, dashes and underscores")
	}
	address, err := lines.Address(host, "3493")
	return UPS{name, address}, err
}

func (u UPS) Read(ctx context.Context) (r powerpolicy.Reading, err error) {
	variables, err := u.variables(ctx)
	if err == nil {
		r, err = interpret(variables)
	}
	if err != nil {
		return r, fmt.Errorf("NUT at %s: %w", u.address, err)
	}
	return r, nil
}

func (u UPS) variables(ctx context.Context) (map[string]string, error) {
	conn, err := lines.Dial(ctx, "tcp", u.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	units, err := list(conn, "UPS")
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(units))
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, u.name) || u.name == "" && len(names) == 1 })
	if i < 0 {
		return nil, fmt.Errorf("its units are [%.200s]; write nut:UPS@HOST with one of them", strings.Join(names, " "))
	}
	return list(conn, "VAR "+names[i])
}

var unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// list returns the items of a LIST, each of which is the query, a name and a quoted value.
func list(conn *lines.Conn, query string) (map[string]string, error) {
	items := map[string]string{}
	var refusal error
	err := conn.Ask("LIST "+query, func(line string) bool {
		if code, refused := strings.CutPrefix(line, "ERR "); refused {
			refusal = fmt.Errorf("it answers %.60q to LIST %s", code, query)
		} else if item, ok := strings.CutPrefix(line, query+" "); ok {
			name, value, _ := strings.Cut(item, " ")
			items[name] = unescaper.Replace(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`))
		}
		return refusal != nil || strings.HasPrefix(line, "END LIST")
	})
	return items, cmp.Or(err, refusal)
}

func interpret(variables map[string]string) (r powerpolicy.Reading, err error) {
	status := strings.Fields(variables["ups.status"])
	has := func(word string) bool { return slices.Contains(status, word) }
	if charge, err := text.Number(variables["battery.charge"]); err == nil && *charge >= 0 {
		r.Percent = new(min(*charge, 100))
	}
	r.Volts, _ = text.Number(variables["battery.voltage"])
	switch {
	case has("OB") || has("FSD"):
		r.External = new(false)
	case has("OL"):
		r.External = new(true)
	case r.Percent == nil:
		return r, fmt.Errorf("the UPS gives no battery.charge, and its status is %.40q", variables["ups.status"])
	}
	// A UPS that says so is about to cut the power, whatever its gauge reads.
	if r.Dying = has("FSD") || has("LB") && !has("OL"); r.Dying && (r.Percent == nil || *r.Percent > lowPercent) {
		r.Percent, r.Estimated = new(float64(lowPercent)), true
	}
	return r, nil
}
