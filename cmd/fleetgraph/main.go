// Command fleetgraph serves one GraphQL endpoint over many Kubernetes clusters.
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
	"golang.org/x/term"

	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

// exitStatus is the error of a command that has already said what is amiss. Any other error is status 1.
type exitStatus int

const (
	exitFailed     exitStatus = 2
	exitIncomplete exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	root := newRootCommand()
	root.SetErr(terminal.Writer(os.Stderr))
	discardPluginOutput()
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		// Indented, a line of quoted text cannot pass for a message of ours.
		root.PrintErrln("fleetgraph:", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "\n  "))
		os.Exit(1)
	}
}

// discardPluginOutput keeps the standard error of credential plugins, which can hold tokens, out of the
// log. client-go connects them to os.Stderr and offers no other choice; our own output has the real
// one by now. A terminal is left alone, because plugins show their sign-in prompts there.
func discardPluginOutput() {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		// If this fails, the nil file gives plugins no standard error at all.
		os.Stderr, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "fleetgraph",
		Short:         "One GraphQL endpoint over many Kubernetes clusters",
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate(versionLine())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newQueryCommand(), newCheckCommand(), newSchemaCommand(),
		newExportCommand(), newImportCommand(), newVersionCommand())
	for _, cmd := range root.Commands() {
		addCompletions(cmd)
	}
	addCompletionCommand(root)
	return root
}
