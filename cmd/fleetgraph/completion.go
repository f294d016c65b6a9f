package main

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

var flagChoices = map[string][]string{
	"auth":       {"none", "kubernetes", "oidc"},
	"log-level":  {"debug", "info", "warn", "error"},
	"log-format": {"text", "json"},
	"output":     {"table", "json"},
}

// addCompletionCommand adds cobra's, which by itself answers an unknown shell with help that the user's shell would then run.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error {
				return errors.New("completion needs a shell: bash, zsh, fish or powershell")
			}
		}
	}
}

// addCompletions tells the shell what each of a command's flags takes.
func addCompletions(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		complete := cobra.FixedCompletions(flagChoices[flag.Name], cobra.ShellCompDirectiveNoFileComp)
		switch placeholder, _ := pflag.UnquoteUsage(flag); {
		case placeholder == "FILE" || placeholder == "PATH":
			return // Shells offer files by themselves.
		case flag.Name == "context" || strings.HasSuffix(flag.Name, "-cluster"):
			complete = completeClusters
		}
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
	})
}

// completeClusters offers the contexts that the command would serve, as far as it has been typed. It contacts none.
func completeClusters(cmd *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	var cfg config
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	cfg.addFlags(settings)
	// Both flags exist wherever a cluster is named.
	cfg.kubeconfigs, _ = cmd.Flags().GetStringArray(flagKubeconfig)
	cfg.file, _ = cmd.Flags().GetString(flagConfig)
	settings.Lookup(flagKubeconfig).Changed, settings.Lookup(flagConfig).Changed = len(cfg.kubeconfigs) > 0, cfg.file != ""
	_ = cfg.resolve(settings) // Half a command line need not be valid.

	store := cache.NewStore(cache.Options{})
	if _, err := fleet.New(store, fleet.Options{Kubeconfigs: cfg.kubeconfigs, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, cluster := range store.Snapshot().Clusters {
		// A shell prints what it is offered as it is.
		if name := cluster.Name; strings.HasPrefix(name, typed) && terminal.Line(name) == name {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
