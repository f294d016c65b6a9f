package remote

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/transport"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Mapping is the resource under which a cluster serves a kind.
type Mapping struct {
	schema.GroupVersionResource
	Namespaced bool
	// Scalable means that it has a scale subresource.
	Scalable bool
}

// Map finds a kind through discovery, in the preferred version if none is given. The cache's
// list of kinds would lack other versions, and a CRD that was just created.
func (c *Client) Map(ctx context.Context, kind schema.GroupVersionKind) (Mapping, error) {
	group, err := c.group(ctx, kind)
	if err != nil {
		return Mapping{}, err
	}
	for _, version := range group.Versions {
		resources, err := c.resources(ctx, schema.GroupVersion{Group: kind.Group, Version: version.Version})
		if err != nil {
			return Mapping{}, err
		}
		// The mapper gets exact matches only, because it also guesses at lower-case and List kinds.
		exact := slices.DeleteFunc(slices.Clone(resources), func(r metav1.APIResource) bool { return r.Kind != kind.Kind })
		slices.Reverse(exact) // Of several resources with one kind the first is meant, and the mapper keeps the last.
		served := &restmapper.APIGroupResources{Group: group, VersionedResources: map[string][]metav1.APIResource{version.Version: exact}}
		m, err := restmapper.NewDiscoveryRESTMapper([]*restmapper.APIGroupResources{served}).RESTMapping(kind.GroupKind())
		if err == nil && len(exact) > 0 {
			scalable := slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == m.Resource.Resource+"/scale" })
			return Mapping{m.Resource, m.Scope.Name() == meta.RESTScopeNameNamespace, scalable}, nil
		}
	}
	return Mapping{}, code.NewUserError("", code.NotServed, "cluster %q does not serve the kind %.100q in %.300q",
		c.cluster, kind.Kind, strings.TrimSuffix(kind.GroupVersion().String(), "/"))
}

// Invalidate drops what discovery said of a group version.
func (c *Client) Invalidate(gv schema.GroupVersion) { delete(c.discovered, gv) }

// group returns the versions in which to look for a kind, in the server's order of preference.
func (c *Client) group(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIGroup, error) {
	group := metav1.APIGroup{Name: kind.Group}
	// Both become segments of a path.
	if kind.Group != "" && validation.IsDNS1123Subdomain(kind.Group) != nil || kind.Version != "" && validation.IsDNS1123Label(kind.Version) != nil {
		return group, nil
	}
	if builtIn := kinds.Lookup(kind.GroupKind()); builtIn != nil {
		kind.Version = cmp.Or(kind.Version, builtIn.Version)
	}
	if kind.Version != "" || kind.Group == "" {
		group.Versions = []metav1.GroupVersionForDiscovery{{Version: cmp.Or(kind.Version, "v1")}}
		return group, nil
	}
	err := c.discover(ctx, "/apis/"+kind.Group, &group)
	return group, err
}

func (c *Client) resources(ctx context.Context, gv schema.GroupVersion) ([]metav1.APIResource, error) {
	if resources, ok := c.discovered[gv]; ok {
		return resources, nil
	}
	var list metav1.APIResourceList
	if err := c.discover(ctx, apiPath(gv), &list); err != nil {
		return nil, err
	}
	c.discovered[gv] = list.APIResources
	return list.APIResources, nil
}

// discover reads one discovery document, and takes a missing one as empty. client-go's discovery
// client would read every group, and bypass this client's timeouts and its handling of throttling.
func (c *Client) discover(ctx context.Context, path string, into any) error {
	_, err := c.send(ctx, http.MethodGet, into, func(request *rest.Request) {
		request.AbsPath(path)
		// Clusters open discovery to system:authenticated, which a user impersonated without groups is in.
		// client-go adds no impersonation headers to a request that already has this one.
		if slices.Contains(c.impersonation.Groups, access.UnauthenticatedGroup) && c.impersonation.UserName != "" {
			request.SetHeader(transport.ImpersonateUserHeader, c.impersonation.UserName)
		}
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return c.translate(err, describe)
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}
