package config

import (
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/suggest"
)

const (
	variablePrefix = "CROCOEDGE_"
	fileVariable   = variablePrefix + "CONFIG"
)

// applyFrom applies a value that has no line and column.
func (l *loader) applyFrom(source, name string, value any) *Error {
	at := Place{Source: source}
	return l.apply(setting{name: name, value: value, at: at, keyAt: at})
}

func (l *loader) readDefaults(Sources) *Error {
	for _, k := range l.keys {
		if k.initial == "" || strings.HasPrefix(k.name, anyOutput) {
			continue
		}
		if err := l.applyFrom("defaults", k.name, k.initial); err != nil {
			return err
		}
	}
	return nil
}

// readEnvironment takes an empty variable as unset, as container templates expect.
func (l *loader) readEnvironment(s Sources) *Error {
	for _, pair := range s.Environ {
		variable, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(variable, variablePrefix) || strings.HasPrefix(variable, variablePrefix+"TEST_") ||
			variable == fileVariable || value == "" {
			continue
		}
		if name := l.keyOfVariable(variable); name == "" {
			l.warnOfVariable(variable)
		} else if err := l.applyFrom(variable, name, value); err != nil {
			return err
		}
	}
	return nil
}

func variableOf(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, ".", "_"))
}

func (l *loader) keyOfVariable(variable string) string {
	for _, k := range l.keys {
		field, ofOutput := strings.CutPrefix(k.name, anyOutput)
		if !ofOutput {
			if variableOf(k.name) == variable {
				return k.name
			}
			continue
		}
		rest, starts := strings.CutPrefix(variable, variableOf("outputs."))
		if output, ends := strings.CutSuffix(rest, "_"+strings.ToUpper(field)); starts && ends && output != "" {
			return "outputs." + strings.ToLower(output) + "." + field
		}
	}
	return ""
}

func (l *loader) warnOfVariable(variable string) {
	// The shared prefix is left out, or every short name would seem close.
	known := []string{"CONFIG"}
	for _, k := range l.keys {
		known = append(known, strings.TrimPrefix(variableOf(k.name), variablePrefix))
	}
	typed := strings.TrimPrefix(variable, variablePrefix)
	nearest := suggest.Nearest(typed, known)
	if i := slices.IndexFunc(known, func(s string) bool { return strings.HasSuffix(s, "_"+typed) }); nearest == "" && i >= 0 {
		nearest = known[i]
	}
	if nearest == "" {
		l.warn("unknown variable %q is ignored", variable)
		return
	}
	l.warn("unknown variable %q is ignored; did you mean %q?", variable, variablePrefix+nearest)
}

func (l *loader) readFlags(s Sources) *Error {
	for _, pair := range s.Set {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return &Error{Place: Place{Source: "--set"}, Message: `there is no "=" in its argument`,
				Hint: "write KEY=VALUE, such as --set power.poll=30s"}
		}
		if err := l.applyFrom("--set", strings.TrimSpace(name), value); err != nil {
			return err
		}
	}
	if len(s.SQL) > 0 {
		if err := l.applyFrom("--sql", "sql", slices.Clone(s.SQL)); err != nil {
			return err
		}
	}
	if s.Data != "" {
		return l.applyFrom("--data", "data", s.Data)
	}
	return nil
}
