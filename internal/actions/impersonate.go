package actions

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

// Configs returns how the gateway reaches a cluster, as a copy that may be changed.
type Configs func(cluster string) (*rest.Config, bool)

// as returns how a caller reaches a cluster. It is this package's only way to one.
func (configs Configs) as(caller *access.Caller, cluster string) (*rest.Config, error) {
	config, ok := configs(cluster)
	if !ok {
		return nil, unusable(cluster)
	}
	config.UserAgent = "fleetgraph"
	var err error
	config.Impersonate, err = caller.Impersonation(cluster, config)
	return config, err
}

func unusable(cluster string) error {
	return unavailable("cluster %q: the gateway has no usable configuration for it", cluster)
}

// gatewayFault returns an error if a refusal is of the gateway and not of the
// caller, whom the API server's words would tell the gateway's own user.
func gatewayFault(cluster string, err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return unavailable("cluster %q: its API server refuses the gateway's credentials", cluster)
	case access.IsImpersonationRefused(err):
		return forbidden(fmt.Sprintf("cluster %q: the gateway has not been given the right to impersonate you", cluster))
	}
	return nil
}
