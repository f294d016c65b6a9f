// Command fleetgraph serves one GraphQL endpoint over many Kubernetes clusters.
package main

import (
	"os"

	"github.com/fleetgraph/fleetgraph/internal/cli"
)

// version is set by a release build: -ldflags "-X main.version=v1.2.3".
var version string

func main() { os.Exit(cli.Main(version)) }
