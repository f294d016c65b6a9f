package fleet

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const apiRegistrationGroup = "apiregistration.k8s.io"

// apiServices says which server answers for each group version. It is immutable.
type apiServices struct {
	origins map[schema.GroupVersion]cache.Origin
	// absent is set for a server without an aggregation layer, which serves everything itself.
	absent bool
	// failed is set if the list failed for any other cause than a lack of rights.
	failed bool
}

// listAPIServices follows the discovery l, so that every version in that has its APIService by now.
func (c *connection) listAPIServices(ctx context.Context, l *listing) apiServices {
	_, listed := l.preferred[cache.Kind{Group: apiRegistrationGroup, Kind: "APIService"}]
	if !listed && l.failedGroups[apiRegistrationGroup] == "" {
		return apiServices{absent: true}
	}
	body, err := c.get(ctx, "/apis/"+apiRegistrationGroup+"/v1/apiservices")
	if apierrors.IsForbidden(err) {
		return apiServices{}
	}
	var list struct {
		Items []struct {
			Spec struct {
				Group, Version string
				Service        *struct{}
			}
		}
	}
	if err != nil || json.Unmarshal(body, &list) != nil {
		return apiServices{failed: true}
	}
	origins := map[schema.GroupVersion]cache.Origin{}
	for _, item := range list.Items {
		version := schema.GroupVersion{Group: item.Spec.Group, Version: item.Spec.Version}
		origins[version] = cache.OriginLocal
		if item.Spec.Service != nil {
			origins[version] = cache.OriginAggregated
		}
	}
	return apiServices{origins: origins}
}

// originOf takes only Kubernetes' own groups for local without an APIService that says so.
func (s apiServices) originOf(version schema.GroupVersion) cache.Origin {
	origin, known := s.origins[version]
	switch {
	case known:
		return origin
	case s.absent, kinds.IsKubernetesGroup(version.Group):
		return cache.OriginLocal
	default:
		return cache.OriginUnknown
	}
}

// markOrigins gives each kind the origin of its versions. It is local only if they all are.
func (l *listing) markOrigins(catalog map[cache.Kind]cache.ServedKind) {
	for version := range l.versions {
		served := catalog[version.GroupKind()]
		served.Origin = max(served.Origin, l.apiServices.originOf(version.GroupVersion()))
		catalog[version.GroupKind()] = served
	}
}
