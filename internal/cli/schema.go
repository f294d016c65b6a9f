package cli

import (
	"bufio"

	"github.com/spf13/cobra"
	"github.com/vektah/gqlparser/v2/formatter"

	"github.com/fleetgraph/fleetgraph/resolvers"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the GraphQL schema",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := bufio.NewWriter(cmd.OutOrStdout()) // The formatter drops write errors, but Flush returns them.
			formatter.NewFormatter(out, formatter.WithIndent("  ")).FormatSchema(resolvers.NewSchema(resolvers.Options{}).Schema())
			return out.Flush()
		},
	}
}
