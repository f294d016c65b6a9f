package fleet

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// table is the way to write one kind of one cluster. Once dropped it writes
// nothing, so a watcher that is still stopping cannot bring the kind back.
type table struct {
	kind   *kinds.Kind
	writer *cache.Writer
	log    *slog.Logger
	packer cache.Packer

	// usedAt and stop, which ends the watcher, are guarded by the cluster's mutex.
	usedAt time.Time
	stop   context.CancelFunc

	mu      sync.Mutex
	dropped bool
	status  cache.TableStatus
	samples *cache.Samples
	// version is the API version of the records.
	version string
	// resumeAt is the resourceVersion up to which another replica has watched, until a watch takes it.
	resumeAt string
}

func (t *table) write(edit func(kind cache.Kind)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.dropped {
		edit(t.kind.GroupKind)
		t.writer.CommitSoon()
	}
}

func (t *table) put(r *cache.Record) {
	t.write(func(kind cache.Kind) { t.writer.Put(kind, r) })
}

func (t *table) remove(key cache.Key) {
	t.write(func(kind cache.Kind) { t.writer.Delete(kind, key) })
}

// replace publishes a complete list.
func (t *table) replace(records []*cache.Record, from endpoint, resourceVersion string) {
	t.write(func(kind cache.Kind) {
		// In another version every object reads differently, under the same
		// resourceVersion, so a comparison with the old records would find nothing.
		if t.version != "" && t.version != from.version {
			t.writer.Drop(kind)
		}
		t.version, t.resumeAt = from.version, ""
		t.note(cache.TableStatus{State: cache.TableReady, OnlyNamespace: from.namespace})
		t.writer.Replace(kind, records, t.status)
		t.writer.SetCheckpoint(kind, cache.Checkpoint{APIVersion: t.version, ResourceVersion: resourceVersion})
	})
}

// reach notes that the table holds every change up to a resourceVersion.
func (t *table) reach(resourceVersion string) {
	t.write(func(kind cache.Kind) {
		t.writer.SetCheckpoint(kind, cache.Checkpoint{APIVersion: t.version, ResourceVersion: resourceVersion})
	})
}

// resume returns, once, where a watch of an endpoint may start without a list, or nothing.
func (t *table) resume(at endpoint) (resourceVersion string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at.watchable && t.status.State == cache.TableReady && at.version == t.version && at.namespace == t.status.OnlyNamespace {
		resourceVersion, t.resumeAt = t.resumeAt, ""
	}
	return resourceVersion
}

// abandon ends the table's writes, and leaves its content to another replica.
func (t *table) abandon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped = true
}

// report publishes why the table is not current. A failed table keeps its
// records; one that is forbidden or not served loses them.
func (t *table) report(state cache.TableState, message string) {
	t.write(func(kind cache.Kind) {
		before := t.status
		if state == cache.TableFailed {
			t.note(cache.TableStatus{State: state, Message: message, OnlyNamespace: before.OnlyNamespace})
		} else {
			t.note(cache.TableStatus{State: state, Message: message})
		}
		if state == cache.TableFailed || state == before.State {
			t.writer.SetTableStatus(kind, t.status)
		} else {
			t.writer.Replace(kind, nil, t.status)
		}
	})
}

// note keeps a status, and logs it if an operator could act on it.
func (t *table) note(status cache.TableStatus) {
	before := t.status
	t.status = status
	if before.State == status.State && before.OnlyNamespace == status.OnlyNamespace {
		return
	}
	kind := t.kind.String()
	switch {
	case status.State == cache.TableFailed, status.State == cache.TableForbidden:
		t.log.Warn("a kind cannot be listed", "kind", kind, "cause", status.Message)
	case status.OnlyNamespace != "":
		t.log.Info("a kind may be listed in one namespace only", "kind", kind, "namespace", status.OnlyNamespace)
	case status.State == cache.TableReady && before.State != cache.TableSyncing:
		t.log.Info("a kind can be listed again", "kind", kind)
	}
}

func (t *table) currentStatus() cache.TableStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status
}

func (t *table) setSamples(samples *cache.Samples) {
	t.write(func(kind cache.Kind) {
		t.samples = samples
		t.writer.SetSamples(kind, samples)
	})
}

func (t *table) outdateSamples(reason string) {
	t.write(func(kind cache.Kind) {
		t.samples = t.samples.Outdated(reason)
		t.writer.SetSamples(kind, t.samples)
	})
}

func (t *table) drop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped = true
	t.writer.Drop(t.kind.GroupKind)
}
