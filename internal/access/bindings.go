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

// reach is the namespaces whose roles or bindings have changed. The empty name stands for the whole cluster.
type reach map[string]bool

func reachSince(cluster *cache.Cluster, from cache.Position) reach {
	changes, ok := cluster.Since(from)
	if !ok {
		return reach{"": true}
	}
	changed := reach{}
	for _, change := range changes {
		switch {
		case !ChangesRights(change):
		case change.Subject == cache.RecordChanged:
			changed[change.Key().Namespace] = true
		default:
			changed[""] = true
		}
	}
	return changed
}

// doubt is a reason to drop some of a court's verdicts, and when to do so again.
type doubt struct {
	court   *court
	changed reach
	again   time.Time
}

// Run drops verdicts whenever the roles or bindings behind them change, until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	var doubts []doubt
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
			if before == nil || before.Incarnation != cluster.Incarnation {
				joined = true
			} else if changed := reachSince(cluster, before.Position); len(changed) > 0 {
				doubts = append(doubts, doubt{g.courtOf(cluster), changed, time.Now().Add(authorizerLag)})
				g.raise(doubts[len(doubts)-1])
			}
		}
		for ; len(doubts) > 0 && !time.Now().Before(doubts[0].again); doubts = doubts[1:] {
			g.raise(doubts[0])
		}
		if seen = now; joined || time.Since(tidied) > time.Minute {
			tidied = time.Now()
			g.tidy(now)
		}
	}
}

func (g *Gate) raise(d doubt) {
	d.court.drop(d.changed)
	g.doubts.Add(1)
}

// tidy keeps the rules watched, and forgets old verdicts and clusters that have left.
func (g *Gate) tidy(snapshot *cache.Snapshot) {
	if g.opts.Mode != ModeNone {
		g.wantRules(snapshot)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.courts, func(incarnation uint64, c *court) bool {
		c.sweep(g.opts.Grace)
		return !slices.ContainsFunc(snapshot.Clusters, func(c *cache.Cluster) bool { return c.Incarnation == incarnation })
	})
}

// suggestion is the namespaces, sorted, in which a caller may have rights of
// their own. Unless all is set there may be others.
type suggestion struct {
	namespaces []string
	all        bool
}

// suggest looks for the namespaces with a binding that names the caller.
func (g *Gate) suggest(caller *Caller, name string) suggestion {
	cluster := g.store.Snapshot().Cluster(name)
	if cluster == nil {
		return suggestion{}
	}
	s, id := suggestion{all: true}, caller.in(name)
	if id.User == "" {
		return s
	}
	bindings := cluster.Table(kinds.RoleBinding)
	if bindings == nil || !bindings.Current("") {
		s = guessNamespaces(cluster)
	}
	if bindings != nil {
		terms := []string{kinds.UserTerm(id.User)}
		for _, group := range id.Groups {
			terms = append(terms, kinds.GroupTerm(group))
		}
		for _, term := range terms {
			for binding := range bindings.All(cache.Range{Term: term}) {
				s.namespaces = append(s.namespaces, binding.Namespace)
			}
		}
	}
	slices.Sort(s.namespaces)
	s.namespaces = slices.Compact(s.namespaces)
	return s
}

func guessNamespaces(cluster *cache.Cluster) (s suggestion) {
	if pods := cluster.Table(kinds.Pod.GroupKind); pods != nil && pods.PerNamespace() {
		return suggestion{namespaces: pods.ConfiguredNamespaces()}
	}
	all := cluster.Table(kinds.Namespace.GroupKind)
	if all != nil && all.State == cache.TableReady && all.Count(cache.Range{}) <= maxGuessedNamespaces {
		for namespace := range all.All(cache.Range{}) {
			s.namespaces = append(s.namespaces, namespace.Name)
		}
		s.all = true
	}
	return s
}
