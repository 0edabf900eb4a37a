// Package manual makes man pages and shell completions from a command tree. The shipped binary does not link it.
package manual

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const closing = `.SH EXIT STATUS
0 if done, 1 if it failed, 2 for wrong usage or invalid configuration or SQL.
.SH FILES
.TP
.I /etc/crocoedge/crocoedge.toml
The configuration.
.TP
.I /var/lib/crocoedge
The store.
.TP
.I /usr/share/doc/crocoedge
The manual.
`

// Write lays the files out under share as they go under /usr/share.
func Write(root *cobra.Command, share, version string) error {
	place := func(dir, name string) string {
		_ = os.MkdirAll(filepath.Join(share, dir), 0o755) // Writing the file reports a failure.
		return filepath.Join(share, dir, name)
	}
	root.InitDefaultCompletionCmd()
	failures := []error{
		root.GenBashCompletionFileV2(place("bash-completion/completions", root.Name()), true),
		root.GenZshCompletionFile(place("zsh/vendor-completions", "_"+root.Name())),
		root.GenFishCompletionFile(place("fish/vendor_completions.d", root.Name()+".fish"), true),
	}
	for waiting := []*cobra.Command{root}; len(waiting) > 0; waiting = append(waiting[1:], children(waiting[0])...) {
		failures = append(failures, os.WriteFile(place("man/man1", pageName(waiting[0])+".1"), []byte(page(waiting[0], version)), 0o644))
	}
	return errors.Join(failures...)
}

func children(cmd *cobra.Command) (shown []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			shown = append(shown, child)
		}
	}
	return shown
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func page(cmd *cobra.Command, version string) string {
	var p strings.Builder
	fmt.Fprintf(&p, ".TH %s 1 \"\" \"%s %s\"\n.SH NAME\n%s \\- %s\n", strings.ToUpper(pageName(cmd)), cmd.Root().Name(), version, pageName(cmd), escape(cmd.Short))
	usage := cmd.UseLine()
	if !cmd.Runnable() {
		usage = cmd.CommandPath() + " COMMAND [flags]"
	}
	fmt.Fprintf(&p, ".SH SYNOPSIS\n.B %s\n.SH DESCRIPTION\n%s\n", escape(usage), escape(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.HasAvailableSubCommands() {
		p.WriteString(".SH COMMANDS\n")
	}
	for _, child := range children(cmd) {
		fmt.Fprintf(&p, ".TP\n.BR %s (1)\n%s\n", escape(pageName(child)), escape(child.Short))
	}
	if cmd.HasAvailableFlags() {
		p.WriteString(".SH OPTIONS\n")
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { p.WriteString(option(flag)) })
	if cmd.HasExample() {
		fmt.Fprintf(&p, ".SH EXAMPLES\n.nf\n%s\n.fi\n", escape(cmd.Example))
	}
	p.WriteString(closing)
	if cmd.HasParent() {
		fmt.Fprintf(&p, ".SH SEE ALSO\n.BR %s (1)\n", escape(pageName(cmd.Parent())))
	}
	return p.String()
}

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	value, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	switch flag.DefValue {
	case "", "[]", "false", "0", "0s":
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	return fmt.Sprintf(".TP\n.B %s\n%s\n", escape(name), escape(usage))
}

// escape keeps text as it is, so that a command can be copied from the page.
func escape(text string) string {
	text = strings.NewReplacer(`\`, `\e`, `-`, `\-`, `'`, `\(aq`, `"`, `\(dq`, "`", `\(ga`, `^`, `\(ha`, `~`, `\(ti`).Replace(strings.Trim(text, "\n"))
	return strings.ReplaceAll("\n"+text, "\n.", "\n\\&.")[1:]
}
