package access

import (
	"context"
	"maps"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	// authorizerLag is how long after a change verdicts are dropped once more,
	// since the API server's authorizer may learn of it later than we do.
	authorizerLag = 2 * time.Second
	// followEvery is the least time between two looks for such changes.
	followEvery = 100 * time.Millisecond
	// maxGuessedNamespaces is the most namespaces that are all asked about
	// where the gateway may not read the bindings.
	maxGuessedNamespaces = 100
)

var ruleKinds = []cache.Kind{
	kinds.RoleBinding,
	{Group: rbacv1.GroupName, Kind: "Role"},
	{Group: rbacv1.GroupName, Kind: "ClusterRole"},
	{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"},
}

// ChangesRights reports whether a change is to a role or a binding.
func ChangesRights(change cache.Change) bool {
	return change.Kind.Group == rbacv1.GroupName && change.Subject != cache.TableStatusChanged
}

func (g *Gate) wantRules(snapshot *cache.Snapshot) {
	for _, cluster := range snapshot.Clusters {
		for _, kind := range ruleKinds {
			g.clusters.Want(cluster.Name, kind)
		}
	}
}

// Run drops a cluster's verdicts whenever its roles or bindings change, until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	// again holds when to drop each court's verdicts the second time, earliest first.
	again := map[*court][]time.Time{}
	seen, tidied := g.store.Snapshot(), time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		now, joined := g.store.Snapshot(), false
		for _, cluster := range now.Clusters {
			before := seen.Cluster(cluster.Name)
			if before == nil || before.Position.Epoch != cluster.Position.Epoch {
				joined = true
			} else if changes, ok := cluster.Since(before.Position); !ok || slices.ContainsFunc(changes, ChangesRights) {
				c := g.courtOf(cluster)
				again[c] = append(again[c], time.Now().Add(authorizerLag))
				g.doubt(c)
			}
		}
		for c, times := range again {
			if time.Now().After(times[0]) {
				g.doubt(c)
				if again[c] = times[1:]; len(times) == 1 {
					delete(again, c)
				}
			}
		}
		if seen = now; joined || time.Since(tidied) > time.Minute {
			tidied = time.Now()
			g.tidy(now)
		}
	}
}

func (g *Gate) doubt(c *court) {
	c.drop()
	g.doubts.Add(1)
}

// tidy keeps the rules watched, and forgets old verdicts and clusters that have left.
func (g *Gate) tidy(snapshot *cache.Snapshot) {
	if g.opts.Mode != ModeNone {
		g.wantRules(snapshot)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.courts, func(epoch uint64, c *court) bool {
		c.sweep(g.opts.Grace)
		return !slices.ContainsFunc(snapshot.Clusters, func(c *cache.Cluster) bool { return c.Position.Epoch == epoch })
	})
}

// suggest returns, sorted, the namespaces in which the caller may have rights
// of their own: those with a binding that names them.
func (g *Gate) suggest(caller *Caller, name string) []string {
	cluster := g.store.Snapshot().Cluster(name)
	if cluster == nil {
		return nil
	}
	var found []string
	bindings := cluster.Table(kinds.RoleBinding)
	if bindings != nil {
		id := caller.in(name)
		terms := []string{kinds.UserTerm(id.User)}
		for _, group := range id.Groups {
			terms = append(terms, kinds.GroupTerm(group))
		}
		for _, term := range terms {
			for binding := range bindings.All(cache.Range{Term: term}) {
				found = append(found, binding.Namespace)
			}
		}
	}
	if bindings == nil || bindings.State != cache.TableReady || bindings.OnlyNamespace != "" {
		found = append(found, guessNamespaces(cluster)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func guessNamespaces(cluster *cache.Cluster) (names []string) {
	if pods := cluster.Table(kinds.Pod.GroupKind); pods != nil && pods.OnlyNamespace != "" {
		return []string{pods.OnlyNamespace}
	}
	if all := cluster.Table(kinds.Namespace.GroupKind); all != nil && all.Count(cache.Range{}) <= maxGuessedNamespaces {
		for namespace := range all.All(cache.Range{}) {
			names = append(names, namespace.Name)
		}
	}
	return names
}
