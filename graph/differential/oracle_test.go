//go:build !quick

package differential

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/99designs/gqlgen/api"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/graph/generated"
)

// newOracle returns gqlgen's executor over the schema and the root resolvers of a table. Only the overlay sets it.
var newOracle func(*fields.Table) graphql.ExecutableSchema

const overlayTest = `package differential

import (
	"github.com/99designs/gqlgen/graphql"

	"github.com/fleetgraph/fleetgraph/graph/differential/oracle"
	"github.com/fleetgraph/fleetgraph/graph/fields"
)

type roots struct{ *fields.Table }

func (r roots) Query() oracle.QueryResolver       { return r.Type("Query").Model.(oracle.QueryResolver) }
func (r roots) Mutation() oracle.MutationResolver { return r.Type("Mutation").Model.(oracle.MutationResolver) }
func (r roots) Subscription() oracle.SubscriptionResolver {
	return r.Type("Subscription").Model.(oracle.SubscriptionResolver)
}

func init() {
	newOracle = func(table *fields.Table) graphql.ExecutableSchema {
		return oracle.NewExecutableSchema(oracle.Config{Schema: table.Schema(), Resolvers: roots{table}})
	}
}
`

// childVariable marks the second run, so that a broken overlay cannot start a third.
const childVariable = "FLEETGRAPH_TEST_ORACLE"

// rerunWithOracle generates gqlgen's executor, and runs the current test in a build that has it.
func rerunWithOracle(t *testing.T) {
	require.Empty(t, os.Getenv(childVariable), "the overlay did not set newOracle")
	here, err := os.Getwd()
	require.NoError(t, err)
	temp := t.TempDir()
	t.Chdir("../..")

	cfg, err := config.LoadConfig("gqlgen.yml")
	require.NoError(t, err)
	cfg.Sources = generated.Sources()
	cfg.Exec = config.ExecConfig{Package: "oracle", Layout: config.ExecLayoutFollowSchema, DirName: filepath.Join(temp, "oracle")}
	cfg.SkipValidation, cfg.SkipModTidy = true, true
	// These make the output smaller and quicker to compile.
	cfg.OmitComplexity, cfg.UseFunctionSyntaxForExecutionContext = true, true
	require.NoError(t, api.Generate(cfg, api.NoPlugins()))

	replace := map[string]string{filepath.Join(here, "overlay_test.go"): writeFile(t, temp, "overlay_test.go", []byte(overlayTest))}
	files, err := filepath.Glob(filepath.Join(temp, "oracle", "*.go"))
	require.NoError(t, err)
	for _, file := range files {
		replace[filepath.Join(here, "oracle", filepath.Base(file))] = file
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)

	// Optimizing the oracle would take minutes.
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-run", flag.Lookup("test.run").Value.String(),
		"-overlay", writeFile(t, temp, "overlay.json", overlay), "-gcflags=github.com/fleetgraph/fleetgraph/graph/differential/oracle=-N -l -dwarf=false")
	cmd.Dir, cmd.Env = here, append(os.Environ(), childVariable+"=1")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	require.NoError(t, err)
	require.Contains(t, string(output), "--- PASS: "+t.Name()+"/")
}

func writeFile(t *testing.T, dir, name string, content []byte) (path string) {
	path = filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
