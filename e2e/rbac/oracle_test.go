package rbac_test

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// resource is a kind as discovery lists it, with its group and version filled in.
type resource struct{ *metav1.APIResource }

// resourcesOf returns the kinds that have a type in the schema, and the tests' custom ones.
func resourcesOf(t *testing.T, c *lab.Cluster, s schema) (found []resource) {
	t.Helper()
	lists, err := c.Client.Discovery().ServerPreferredResources()
	require.NoError(t, err)
	for _, list := range lists {
		for _, r := range list.APIResources {
			r.Group, r.Version = path.Split(list.GroupVersion)
			r.Group = strings.TrimSuffix(r.Group, "/")
			if s.implements(r.Kind, "Resource") && r.Group != "events.k8s.io" || r.Kind == "Node" || r.Kind == "Widget" {
				found = append(found, resource{&r})
			}
		}
	}
	slices.SortFunc(found, func(a, b resource) int { return cmp.Compare(a.path("", ""), b.path("", "")) })
	return found
}

func (r resource) path(namespace, name string) string {
	root := "/api"
	if r.Group != "" {
		root = "/apis/" + r.Group
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(root, r.Version, namespace, r.Name, name)
}

// object is one of the API server's, with the ID and type that the gateway gives it.
type object struct {
	resource
	namespace, name, uid, id, typ string
}

// inventory returns every object of the kinds. It fails unless the gateway's
// admin has the same ones, with the same values of a metadata field.
func inventory(t h.T, c *lab.Cluster, admin *h.Gateway, resources []resource, field string) (objects []object) {
	for _, r := range resources {
		list := admin.Query(t, `query($group: String!, $kind: String!) { resources(group: $group, kind: $kind, first: 10000) {
			coverage { complete } items { __typename id name namespaceName uid resourceVersion } } }`,
			h.Vars{"group": r.Group, "kind": r.Kind}).Get("resources")
		require.True(t, list.Get("coverage.complete").Bool(), r.Kind)
		require.ElementsMatch(t, h.Strings(h.Get(t, c, r.path("", "")).Get("items.#.metadata."+field)), h.Strings(list.Get("items.#."+field)), r.Kind)
		for _, item := range list.Get("items").Array() {
			objects = append(objects, object{r, item.Get("namespaceName").Str, item.Get("name").Str, item.Get("uid").Str, item.Get("id").Str, item.Get("__typename").Str})
		}
	}
	return objects
}

// direct asks the API server with a caller's own token.
type direct struct {
	t h.T
	*kubernetes.Clientset
}

func directAs(t h.T, c *lab.Cluster, user lab.User) direct {
	config := c.ConfigFor(user)
	config.WarningHandler = rest.NoWarnings{}
	return direct{t, kubernetes.NewForConfigOrDie(config)}
}

// get returns what is at a path, if anything, and whether the caller may know.
func (d direct) get(path string) (body gjson.Result, allowed bool) {
	raw, err := d.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(background)
	if apierrors.IsNotFound(err) {
		return body, true
	}
	if !d.allowed(err) {
		return body, false
	}
	return gjson.ParseBytes(raw), true
}

func (d direct) mayWatch(path string) bool {
	stream, err := d.RESTClient().Get().AbsPath(path).Param("watch", "true").Param("resourceVersion", "0").Stream(background)
	if err == nil {
		require.NoError(d.t, stream.Close())
	}
	return d.allowed(err)
}

func (d direct) allowed(err error) bool {
	if !apierrors.IsForbidden(err) {
		require.NoError(d.t, err)
	}
	return err == nil
}

// list returns the UIDs that the caller can list, or list and watch, across the
// cluster or else in each of the namespaces, and whether it is the first.
func (d direct) list(r resource, namespaces []string, watch bool) (uids []string, everywhere bool) {
	if !r.Namespaced {
		namespaces = nil
	}
	for _, namespace := range append([]string{""}, namespaces...) {
		if list, ok := d.get(r.path(namespace, "")); ok && (!watch || d.mayWatch(r.path(namespace, ""))) {
			uids = append(uids, h.Strings(list.Get("items.#.metadata.uid"))...)
			if namespace == "" {
				return uids, true
			}
		}
	}
	return uids, false
}
