package bind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crocoedge/crocoedge/internal/sql/catalog"
	"github.com/crocoedge/crocoedge/internal/sql/syntax"
)

// via binds a list of outputs. Whether they exist is for CheckOutputs, since the settings declare them.
func (b *binder) via(names []syntax.Name) (via []string) {
	for _, name := range names {
		if slices.Contains(via, outputKey(name.Text)) {
			b.fail(name, "the output %q is in VIA twice", name.Text)
		}
		via = append(via, outputKey(name.Text))
		unknown := b.source.ErrorAt(name.At(), fmt.Sprintf("unknown output %q", name.Text), "")
		b.catalog.OutputUses = append(b.catalog.OutputUses, catalog.OutputUse{Name: name.Text, Unknown: unknown})
	}
	return via
}

func outputKey(name string) string { return fold(strings.ReplaceAll(name, "-", "_")) }

// CheckOutputs reports each VIA that names none of the outputs.
func CheckOutputs(c *catalog.Catalog, outputs []string) error {
	var faults []error
	for _, use := range c.OutputUses {
		if !slices.ContainsFunc(outputs, func(name string) bool { return outputKey(name) == outputKey(use.Name) }) {
			fault := *use.Unknown
			if fault.Hint = choices(use.Name, outputs); len(outputs) == 1 {
				fault.Hint = fmt.Sprintf("declare it with the setting outputs.%s.url; %s", use.Name, fault.Hint)
			}
			faults = append(faults, &fault)
		}
	}
	return errors.Join(faults...)
}
