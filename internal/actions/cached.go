package actions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// CacheWait is how long an operation waits for the cache to show writes.
	CacheWait = 2 * time.Second
	// cachePace keeps a busy fleet's commits from having every write looked up after each.
	cachePace = 5 * time.Millisecond
)

// Awaiter waits for a store to show writes. Want has a kind watched.
type Awaiter struct {
	Store *cache.Store
	Want  func(cluster string, kind cache.Kind, namespaces ...string)
}

// Await returns the writes that were shown, and those that were still to come
// when ctx ended. In neither are those that a view with opts would never show.
func (a Awaiter) Await(ctx context.Context, opts view.Options, writes []view.Write) (shown map[view.Write]bool, pending []view.Write) {
	shown, pending = map[view.Write]bool{}, slices.Clone(writes)
	for {
		snapshot := a.Store.Snapshot()
		v := view.New(snapshot, opts)
		pending = slices.DeleteFunc(pending, func(w view.Write) bool {
			ok, err := v.Shows(w)
			if ok {
				shown[w] = true
			}
			// A review that ran out of time is no refusal.
			return ok || code.Of(err) == code.Forbidden && ctx.Err() == nil
		})
		for demand := range v.Demands() {
			a.Want(demand.Cluster, demand.Kind, demand.Namespace)
		}
		if len(pending) == 0 {
			return shown, nil
		}
		select {
		case <-snapshot.Superseded():
			time.Sleep(cachePace)
		case <-ctx.Done():
			return shown, pending
		}
	}
}

// awaitCache sets Cached on each accepted write that the cache shows in time.
// It reads with the gateway's rights, but tells only of the caller's own writes.
func (w *Writer) awaitCache(ctx context.Context, results ...*Result) {
	ctx, cancel := context.WithTimeout(ctx, CacheWait)
	defer cancel()
	shown, _ := Awaiter{w.Store, w.Want}.Await(ctx, view.Options{}, writesOf(results))
	for _, r := range results {
		if r.made() {
			r.Cached = shown[r.write()]
		}
	}
}

// cachedVersion returns the resourceVersion at which the cache holds an object, if it does.
func (w *Writer) cachedVersion(ref view.Ref) string {
	if c := w.Store.Snapshot().Cluster(ref.Cluster); c != nil && c.Table(ref.Kind) != nil {
		if r := c.Table(ref.Kind).Get(ref.Key); r != nil {
			return r.ResourceVersion
		}
	}
	return ""
}

func writesOf(results []*Result) (writes []view.Write) {
	for _, r := range results {
		if r.made() {
			writes = append(writes, r.write())
		}
	}
	return writes
}

func (r *Result) made() bool { return r != nil && !r.DryRun && r.answer != nil }

// write describes a write that was made.
func (r *Result) write() view.Write {
	w := view.Write{Ref: r.Ref, Before: r.before}
	uid := string(r.answer.GetUID())
	if isStatus(r.answer) {
		uid, _, _ = unstructured.NestedString(r.answer.Object, "details", "uid")
	} else {
		w.Version = r.answer.GetResourceVersion()
	}
	if r.deletes {
		w.Deleted = cmp.Or(uid, view.AnyUID)
	}
	return w
}
