package actions

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// cacheWait is how long a mutation waits for the cache to show all of its writes.
	cacheWait = 2 * time.Second
	// cachePace keeps a busy fleet's commits from having every write looked up after each.
	cachePace = 5 * time.Millisecond
)

// awaitCache sets Cached on each accepted write that the cache shows in time.
// It reads with the gateway's rights, but tells only of the caller's own writes.
func (w *Writer) awaitCache(ctx context.Context, results ...*Result) {
	ctx, cancel := context.WithTimeout(ctx, cacheWait)
	defer cancel()
	pending := slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.DryRun || r.answer == nil })
	for {
		snapshot := w.Store.Snapshot()
		v := view.New(snapshot, view.Options{})
		pending = slices.DeleteFunc(pending, func(r *Result) bool {
			o, err := v.Get(r.Ref.Cluster, kinds.Of(r.Ref.Kind), r.Ref.Key)
			r.Cached = err == nil && r.shownBy(o)
			// What the gateway may not watch will never show.
			return r.Cached || hasCode(err, view.CodeForbidden)
		})
		for demand := range v.Demands() {
			w.Want(demand.Cluster, demand.Kind)
		}
		if len(pending) == 0 {
			return
		}
		select {
		case <-snapshot.Superseded():
			time.Sleep(cachePace)
		case <-ctx.Done():
			return
		}
	}
}

// shownBy reports whether what the cache holds under the written name, which may be nothing, is from after the write.
func (r *Result) shownBy(o *view.Object) bool {
	if o == nil {
		return r.deletes
	}
	if isStatus(r.answer) {
		// The object went at once, and the name may have been taken again since.
		uid, _, _ := unstructured.NestedString(r.answer.Object, "details", "uid")
		return uid != "" && uid != o.UID
	}
	order, err := resourceversion.CompareResourceVersion(o.ResourceVersion, r.answer.GetResourceVersion())
	if err != nil {
		// An aggregated API need not number its versions.
		return o.ResourceVersion == r.answer.GetResourceVersion()
	}
	return order >= 0
}
