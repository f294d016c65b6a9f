package fleet

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fleetgraph/fleetgraph/cache"
)

var (
	errRebuilt  = errors.New("another cluster now answers at this address, and is being listed")
	errRestored = errors.New("the cluster's history has changed, as after a restore from a backup, and it is being listed again")
	errMustList = errors.New("the watch cannot resume")
)

// resume watches from the table's checkpoint, if the server's history still leads there.
func (w *watcher) resume(ctx context.Context, at endpoint) error {
	switch err := w.verifyHistory(ctx, at); {
	case errors.Is(err, errRestored) && !at.typed:
		// Only the API server's own kinds speak for the whole cluster.
		return errMustList
	case answered(err) && !keepsHistory(err):
		return errMustList
	case err != nil:
		return err
	}
	err := w.watch(ctx, at)
	if errors.Is(err, errUnwatchable) {
		return errMustList
	}
	return err
}

// verifyHistory checks that the server's history still leads to the table's content.
// A server that was rebuilt or restored accepts a watch from any resourceVersion, even one
// that it has not reached, and would never send the difference.
//
// A loss of history takes the latest changes first, so it asks for the object
// that was deleted last and for the one that changed last.
func (w *watcher) verifyHistory(ctx context.Context, at endpoint) error {
	if err := w.verifyDeletion(ctx, at); err != nil {
		return err
	}
	conn, reached := w.session.conn, w.table.checkpoint(at)
	newest := w.table.newest(at.namespace)
	key := cache.Key{Namespace: at.namespace, Name: "none"}
	if newest != nil {
		key = *newest.Key
	}
	found, current, err := conn.find(ctx, at, key, metav1.ListOptions{})
	if err != nil {
		return err
	}
	switch order, err := resourceversion.CompareResourceVersion(current, reached); {
	case err != nil:
		return nil //nolint:nilerr // An aggregated API need not number its versions, and then judges them itself.
	case order < 0:
		return errRestored
	case newest == nil || w.table.isVersionOf(at, found, newest):
		return nil
	}
	// The object has changed since, or else never was as the table has it.
	found, _, err = conn.find(ctx, at, key, metav1.ListOptions{
		ResourceVersion: newest.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
	})
	if err == nil && !w.table.isVersionOf(at, found, newest) {
		return errRestored
	}
	return err
}

// deletion names an object that a watch has reported as deleted.
type deletion struct {
	key cache.Key
	uid types.UID
}

func (w *watcher) noteDeletion(o runtime.Object) {
	if object, err := meta.Accessor(o); err == nil {
		w.deleted = &deletion{keyOf(object), object.GetUID()}
	}
}

// verifyDeletion checks that the object that was deleted last has not come back.
func (w *watcher) verifyDeletion(ctx context.Context, at endpoint) error {
	if w.deleted == nil {
		return nil
	}
	found, _, err := w.session.conn.find(ctx, at, w.deleted.key, metav1.ListOptions{})
	if err != nil || found == nil {
		return err
	}
	uid, err := meta.NewAccessor().UID(found)
	if err == nil && uid == w.deleted.uid {
		return errRestored
	}
	return err
}

// isVersionOf reports whether an object, which may be nil, is just what a record holds.
func (t *table) isVersionOf(from endpoint, object runtime.Object, record *cache.Record) bool {
	packed, err := t.pack(from, object)
	return err == nil && packed.Same(record)
}

// keepsHistory reports whether an error is about the gateway's own requests or credentials, and so
// gives no reason to think that the server has restarted.
func keepsHistory(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.IsUnauthorized(err) || isPluginFailure(err)
}
