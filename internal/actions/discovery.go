package actions

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// endpoint is where a cluster serves a kind.
type endpoint struct {
	schema.GroupVersionResource
	namespaced, scales bool
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

// locate asks discovery where a kind is, in the preferred version if none is
// given. The cache's catalog would lack other versions, and a CRD just made.
func (r *remote) locate(ctx context.Context, kind schema.GroupVersionKind) (endpoint, error) {
	// Both become parts of a path.
	if kind.Group != "" && validation.IsDNS1123Subdomain(kind.Group) != nil || kind.Version != "" && validation.IsDNS1123Label(kind.Version) != nil {
		return endpoint{}, r.notServed(kind)
	}
	versions, err := r.versionsOf(ctx, kind)
	if err != nil {
		return endpoint{}, err
	}
	for _, version := range versions {
		gv := schema.GroupVersion{Group: kind.Group, Version: version}
		resources, known := r.discovered[gv]
		if !known {
			var list metav1.APIResourceList
			if err := r.discover(ctx, &list, apiPath(gv)); err != nil && !apierrors.IsNotFound(err) {
				return endpoint{}, err
			}
			resources, r.discovered[gv] = list.APIResources, list.APIResources
		}
		for _, resource := range resources {
			if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
				scales := slices.ContainsFunc(resources, func(sub metav1.APIResource) bool { return sub.Name == resource.Name+"/scale" })
				return endpoint{gv.WithResource(resource.Name), resource.Namespaced, scales}, nil
			}
		}
	}
	return endpoint{}, r.notServed(kind)
}

func (r *remote) versionsOf(ctx context.Context, kind schema.GroupVersionKind) ([]string, error) {
	switch builtIn := kinds.Lookup(kind.GroupKind()); {
	case kind.Version != "":
		return []string{kind.Version}, nil
	case builtIn != nil:
		return []string{builtIn.Version}, nil
	case kind.Group == "":
		return []string{"v1"}, nil
	}
	var group metav1.APIGroup
	if err := r.discover(ctx, &group, "/apis/"+kind.Group); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	// They come in the server's order of preference.
	versions := make([]string, len(group.Versions))
	for i, version := range group.Versions {
		versions[i] = version.Version
	}
	return versions, nil
}

// discover reads one document of discovery.
func (r *remote) discover(ctx context.Context, into any, at string) error {
	_, err := r.send(ctx, http.MethodGet, into, func(request *rest.Request) {
		request.AbsPath(at)
		if r.discoveryUser != "" {
			// client-go adds no impersonation headers to a request that has this one.
			request.SetHeader(transport.ImpersonateUserHeader, r.discoveryUser)
		}
	})
	return err
}

func (r *remote) notServed(kind schema.GroupVersionKind) error {
	return Problem{Code: code.NotServed, Message: fmt.Sprintf("cluster %q does not serve the kind %.100q in %.300q",
		r.cluster, kind.Kind, strings.TrimSuffix(kind.GroupVersion().String(), "/"))}
}
