package secrets

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
	"github.com/fleetgraph/fleetgraph/internal/fleet/source"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
	"github.com/fleetgraph/fleetgraph/internal/secret"
)

// ClusterNameLabel is on every Secret that Cluster API writes for a cluster:
// its kubeconfig, but also its CA keys and its machines' bootstrap data.
const ClusterNameLabel = "cluster.x-k8s.io/cluster-name"

const (
	nameSuffix = "-kubeconfig"
	dataKey    = "value"
	// userSuffix ends the name under which providers of managed clusters write a second kubeconfig, for people.
	userSuffix = "-user"
)

// store is a reflector's store for the Secrets of one namespace, or of all. It keeps their clusters, and not the Secrets.
type store struct {
	provider  *Provider
	namespace string
	changed   async.Signal

	// clusters is nil until the first list, and outlives any failure.
	clusters clusters
	// tried is set once the first list has succeeded or failed.
	tried bool
}

func (s *store) endpoint() connection.Endpoint {
	return connection.Endpoint{Version: "v1", Resource: "secrets", Namespace: s.namespace, Selector: s.provider.selector, Typed: true}
}

// list drops the Secrets that are no kubeconfigs as they arrive.
func (s *store) list(ctx context.Context, conn *connection.Conn) (list *corev1.SecretList, err error) {
	list = &corev1.SecretList{}
	list.ResourceVersion, err = conn.List(ctx, s.endpoint(), func(o runtime.Object) error {
		object, ok := o.(*corev1.Secret)
		if !ok {
			return safeerr.Errorf("the list of Secrets holds a %T", o)
		}
		if strings.HasSuffix(object.Name, nameSuffix) {
			list.Items = append(list.Items, *object)
		}
		return nil
	})
	return list, err
}

func (s *store) listOnce(ctx context.Context, conn *connection.Conn) error {
	list, err := s.list(ctx, conn)
	if err != nil {
		return err
	}
	var items []any
	for i := range list.Items {
		items = append(items, &list.Items[i])
	}
	return s.Replace(items, "")
}

func (s *store) edit(change func()) {
	s.provider.mu.Lock()
	defer s.provider.mu.Unlock()
	change()
	s.provider.list = nil
	s.changed.Send()
}

func (s *store) Replace(items []any, _ string) error {
	listed := clusters{}
	for _, item := range items {
		listed.put(item.(*corev1.Secret), s.provider.allow)
	}
	s.edit(func() { s.clusters, s.tried = listed, true })
	return nil
}

func (s *store) Update(item any) error {
	if object := item.(*corev1.Secret); strings.HasSuffix(object.Name, nameSuffix) {
		s.edit(func() { s.clusters.put(object, s.provider.allow) })
	}
	return nil
}

func (s *store) Delete(item any) error {
	if name, _, ok := clusterName(item.(*corev1.Secret)); ok {
		s.edit(func() { delete(s.clusters, name) })
	}
	return nil
}

func (s *store) Add(item any) error { return s.Update(item) }
func (s *store) Resync() error      { return nil }

// clusters holds the clusters of some Secrets, by name.
type clusters map[string]source.Cluster

// clusterName returns the name of a Secret's cluster, with and without the namespace.
func clusterName(object *corev1.Secret) (name, short string, ok bool) {
	short, ok = strings.CutSuffix(object.Name, nameSuffix)
	return object.Namespace + "/" + short, short, ok
}

// put records the current state of a Secret. It keeps nothing of one that is not a cluster's kubeconfig.
func (c clusters) put(object *corev1.Secret, allow untrusted.AllowList) {
	name, short, ok := clusterName(object)
	if !ok {
		return
	}
	if owner, labelled := object.Labels[ClusterNameLabel]; labelled && owner != short {
		delete(c, name)
		return
	}
	c[name] = source.Cluster{
		Name: name, Target: readTarget(object, allow), Labels: object.Labels,
		Config: cache.ClusterConfig{Source: cache.FromSecret}, SharedCredentials: true,
	}
}

func readTarget(object *corev1.Secret, allow untrusted.AllowList) connection.Target {
	text, ok := object.Data[dataKey]
	if !ok {
		return connection.InvalidTarget("", safeerr.Errorf("the Secret %s/%s: it has no key %q", object.Namespace, object.Name, dataKey))
	}
	target, errs := untrusted.ReadKubeconfig(secret.New(string(text)), allow)
	if errs != nil {
		return connection.InvalidTarget("", safeerr.Errorf("the Secret %s/%s: %s", object.Namespace, object.Name, errs[0].Message))
	}
	return target
}

// sorted returns the clusters by name, without those that are a second kubeconfig for people.
// The label cannot tell them apart, because some providers put the longer name there too.
func (c clusters) sorted() (list []source.Cluster) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		base, cut := strings.CutSuffix(name, userSuffix)
		first, exists := c[base]
		if target := c[name].Target; !cut || !exists || target.Err == nil && target.Server != first.Target.Server {
			list = append(list, c[name])
		}
	}
	return list
}
