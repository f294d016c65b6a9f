package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetgraph/fleetgraph/cache"
)

// watchNamespaces has single namespaces watched in place of a cluster-wide list that is forbidden.
func (w *watcher) watchNamespaces(ctx context.Context, refusal string) {
	if w.namespaces == nil {
		w.stopOverdue()
		w.table.forget("")
		w.namespaces = background(ctx, func(ctx context.Context) { w.runNamespaces(ctx, refusal) })
	}
}

func (w *watcher) stopNamespaces() {
	if w.namespaces != nil {
		w.namespaces()
		w.namespaces = nil
	}
}

// runNamespaces keeps one watcher running for each namespace that is configured or in use.
func (w *watcher) runNamespaces(ctx context.Context, refusal string) {
	c := w.session.cluster
	running := map[string]func(){}
	var settling sync.WaitGroup
	defer func() {
		for _, stop := range running {
			stop()
		}
		settling.Wait()
	}()
	for first := true; ctx.Err() == nil; first = false {
		wanted := w.wantedNamespaces()
		for name, stop := range running {
			if _, stays := wanted[name]; !stays {
				stop()
				delete(running, name)
			}
		}
		w.table.restrict(wanted, refusal)
		var started []*watcher
		for name := range wanted {
			if running[name] == nil {
				child := w.session.newWatcher(w.table, name)
				running[name] = background(ctx, func(ctx context.Context) { child.run(ctx, time.Time{}) })
				started = append(started, child)
			}
		}
		if first {
			settling.Go(func() {
				for _, child := range started {
					<-child.settled
				}
				if ctx.Err() == nil {
					w.settle()
				}
			})
		}
		select {
		case <-ctx.Done():
		case <-w.table.namespaceWanted:
		case <-time.After(c.opts.IdleTimeout / 10):
		}
	}
}

// wantedNamespaces returns the namespaces to watch, each with whether that is only on demand.
func (w *watcher) wantedNamespaces() map[string]bool {
	c, status := w.session.cluster, w.table.currentStatus()
	wanted := map[string]bool{w.session.conn.namespace: false}
	for _, name := range c.opts.Namespaces {
		wanted[name] = false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	used := w.table.namespacesUsedAt
	maps.DeleteFunc(used, func(name string, at time.Time) bool {
		// A refused one goes sooner, as it costs a request each time that it is tried.
		refused := status.In(name).State == cache.TableForbidden
		return time.Since(at) > c.opts.IdleTimeout || refused && time.Since(at) > c.opts.IdleTimeout/10
	})
	// Those that are watched already come first, so that they stay at the limit.
	for _, state := range status.Namespaces {
		if _, configured := wanted[state.Name]; !configured && !used[state.Name].IsZero() {
			wanted[state.Name] = true
		}
	}
	for name := range used {
		if _, known := wanted[name]; !known && len(wanted) < cache.MaxNamespaces {
			wanted[name] = true
		}
	}
	return wanted
}

// wantNamespace notes a use of one namespace. The caller holds the cluster's mutex.
func (t *table) wantNamespace(name string) {
	_, known := t.namespacesUsedAt[name]
	if name == "" || !known && len(t.namespacesUsedAt) >= cache.MaxNamespaces {
		return
	}
	t.namespacesUsedAt[name] = time.Now()
	if !known {
		t.namespaceWanted.send()
	}
}

// restrict makes the table one of just these namespaces, each given with whether it is watched on demand.
func (t *table) restrict(wanted map[string]bool, refusal string) {
	t.write(func(kind cache.Kind) {
		var namespaces []cache.NamespaceStatus
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			// What a cluster-wide watch has left stays in use until the namespace's own list replaces it.
			was := t.status.In(name)
			if was.State != cache.TableReady && !slices.ContainsFunc(t.status.Namespaces, named(name)) {
				was = cache.TableStatus{State: cache.TableSyncing}
			}
			namespaces = append(namespaces, cache.NamespaceStatus{Name: name, State: was.State, Message: was.Message, OnDemand: wanted[name]})
		}
		if t.refusal == refusal && t.status.State != cache.TableFailed && slices.Equal(namespaces, t.status.Namespaces) {
			return
		}
		t.refusal = refusal
		t.editCheckpoint(func(reached map[string]string) {
			maps.DeleteFunc(reached, func(name, _ string) bool { return !slices.ContainsFunc(namespaces, named(name)) })
		})
		t.note(t.statusOf(namespaces))
		t.writer.Restrict(kind, t.status)
	})
}

// statusOf returns the status of a per-namespace table. Its state is that of the configured
// namespaces alone, so that it does not depend on what has been asked.
func (t *table) statusOf(namespaces []cache.NamespaceStatus) cache.TableStatus {
	status := cache.TableStatus{State: cache.TableForbidden, Message: t.refusal, Namespaces: namespaces}
	for _, n := range namespaces {
		switch {
		case n.OnDemand, n.State == cache.TableForbidden:
		case n.State == cache.TableSyncing:
			return cache.TableStatus{State: cache.TableSyncing, Message: firstList, Namespaces: namespaces}
		default:
			status.State, status.Message = cache.TableReady, ""
		}
	}
	return status
}

func named(name string) func(cache.NamespaceStatus) bool {
	return func(n cache.NamespaceStatus) bool { return n.Name == name }
}

func checkNamespaces(names []string) error {
	if len(names) >= cache.MaxNamespaces {
		return fmt.Errorf("--namespace: at most %d may be named", cache.MaxNamespaces-1)
	}
	for _, name := range names {
		if faults := validation.IsDNS1123Label(name); len(faults) > 0 {
			return fmt.Errorf("--namespace %q: %s", name, strings.Join(faults, "; "))
		}
	}
	return nil
}
