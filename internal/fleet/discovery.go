package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// listing is the result of one discovery. It is immutable once in a catalog.
type listing struct {
	// at is when the discovery began.
	at time.Time
	// err is why it failed as a whole. The maps are then the previous listing's.
	err          error
	preferred    map[cache.Kind]cache.ServedKind
	versions     map[schema.GroupVersionKind]cache.ServedKind
	failedGroups map[string]string
	apiServices  apiServices
	// superseded is closed by the next listing.
	superseded chan struct{}
}

// discover asks which kinds the cluster serves, and from which server. That
// takes three requests where the server offers aggregated discovery.
func (c *connection) discover(ctx context.Context) *listing {
	l := &listing{
		at:           time.Now(),
		preferred:    map[cache.Kind]cache.ServedKind{},
		versions:     map[schema.GroupVersionKind]cache.ServedKind{},
		failedGroups: map[string]string{},
		superseded:   make(chan struct{}),
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, c.discovery)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		l.err = fmt.Errorf("discovery failed: %w", err)
		return l
	}
	l.addFailures(failed)
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		// The rest follow in the server's order of preference.
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			l.addVersion(schema.GroupVersion{Group: group.Name, Version: version.Version}, resources[version.GroupVersion])
		}
	}
	l.apiServices = c.listAPIServices(ctx, l)
	return l
}

func (l *listing) addVersion(gv schema.GroupVersion, resources []metav1.APIResource) {
	for _, resource := range resources {
		if strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "list") {
			continue
		}
		gvk := gv.WithKind(resource.Kind)
		if _, known := l.versions[gvk]; known {
			continue
		}
		l.versions[gvk] = cache.ServedKind{
			Version: gv.Version, Resource: resource.Name, Namespaced: resource.Namespaced,
			ShortNames: resource.ShortNames, Verbs: slices.Sorted(slices.Values(resource.Verbs)),
		}
		if _, known := l.preferred[gvk.GroupKind()]; !known {
			l.preferred[gvk.GroupKind()] = l.versions[gvk]
		}
	}
}

func (l *listing) addFailures(failed map[schema.GroupVersion]error) {
	// In order, so that a group with two failed versions keeps one message.
	byVersion := func(a, b schema.GroupVersion) int { return strings.Compare(a.Version, b.Version) }
	for _, gv := range slices.SortedFunc(maps.Keys(failed), byVersion) {
		cause := describe(failed[gv])
		if errors.As(failed[gv], &discovery.StaleGroupVersionError{}) {
			cause = "the service behind this aggregated API is unavailable"
		}
		l.failedGroups[gv.Group] = fmt.Sprintf("discovery of %s failed: %s", gv, cause)
	}
}

// locate returns where to list a kind. A built-in kind needs the version of
// its Go type; any other takes the cluster's preferred one.
func (l *listing) locate(kind *kinds.Kind) (endpoint, bool) {
	served, ok := l.preferred[kind.GroupKind]
	builtIn := kinds.Lookup(kind.GroupKind) != nil
	if builtIn {
		served, ok = l.versions[kind.WithVersion(kind.Version)]
	}
	return endpoint{
		group: kind.Group, version: served.Version, resource: served.Resource,
		typed: builtIn, namespaced: served.Namespaced, watchable: slices.Contains(served.Verbs, "watch"),
	}, ok
}

// absence explains why a kind cannot be located.
func (l *listing) absence(kind *kinds.Kind) (cache.TableState, string) {
	if cause, failed := l.failedGroups[kind.Group]; failed {
		return cache.TableFailed, cause
	}
	if l.err != nil {
		return cache.TableFailed, describe(l.err)
	}
	if other, ok := l.preferred[kind.GroupKind]; ok {
		return cache.TableNotServed, fmt.Sprintf("the cluster serves %s as %s, not as %s", kind.GroupKind, other.Version, kind.Version)
	}
	return cache.TableNotServed, notServed(kind)
}

func notServed(kind *kinds.Kind) string {
	return fmt.Sprintf("the cluster does not serve the kind %q", kind.GroupKind)
}
