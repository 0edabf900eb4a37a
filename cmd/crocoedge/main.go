// Command crocoedge is a battery-aware edge agent for IoT gateways.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crocoedge/crocoedge/agent"
)

// Exit statuses.
const (
	exitFailed  = 1
	exitInvalid = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand(), os.Args[1:]))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "crocoedge",
		Short: "A battery-aware edge agent: MQTT in, SQL views and alerts, Parquet out",
		Example: `  crocoedge demo
  crocoedge run --sql schema.sql --data ./data
  crocoedge query --data ./data "SELECT * FROM hourly"`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newInitCommand(), newRunCommand(), newDemoCommand(), newQueryCommand(), newStatusCommand(), newAdviseCommand(), newSyncCommand(), newReloadCommand(), newRepairCommand(), newBackupCommand(), newUpstreamSQLCommand(),
		newCheckCommand(), newReplayCommand(), newImportCommand(), newPackCommand(), newInferCommand(), newPowerCommand(), newDoctorCommand(), newSimulateCommand(), newVersionCommand())
	return root
}

// exitError ends a command with a status. Its error is nil if the cause has been printed.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func statusOf(err error) int {
	if agent.IsInvalid(err) {
		return exitInvalid
	}
	return exitFailed
}

// action marks a command's own errors, so that every other is known to be wrong usage.
func action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if _, marked := errors.AsType[*exitError](err); err == nil || marked {
			return err
		}
		return &exitError{status: statusOf(err), err: err}
	}
}

func execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(shieldComments(args))
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit, ran := errors.AsType[*exitError](err)
	if !ran {
		fmt.Fprintf(root.ErrOrStderr(), "crocoedge: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitInvalid
	}
	if exit.err != nil {
		complain(root, exit.err)
	}
	return exit.status
}

// shieldComments puts a space before SQL that starts with a comment, which would be taken for a flag.
func shieldComments(args []string) []string {
	shielded := append([]string{}, args...)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") && strings.ContainsAny(name, " \t\n") && strings.Contains(arg, "\n") {
			shielded[i] = " " + arg
		}
	}
	return shielded
}

func complain(cmd *cobra.Command, err error) { fmt.Fprintf(cmd.ErrOrStderr(), "crocoedge: %v\n", err) }
