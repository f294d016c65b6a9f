package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const firstList = "the first list is under way"

// table is the way to write one kind of one cluster. Once dropped it writes
// nothing, so a watcher that is still stopping cannot bring the kind back.
type table struct {
	kind   *kinds.Kind
	writer *cache.Writer
	log    *slog.Logger
	packer cache.Compressor
	// processors is the fleet's, and bounds the changes that are applied at once.
	processors chan struct{}
	// namespaceWanted tells of a first use of a namespace, and listed of each list that has come.
	namespaceWanted, listed signal

	// The cluster's mutex guards these. stop ends the watcher.
	usedAt           time.Time
	namespacesUsedAt map[string]time.Time
	stop             context.CancelFunc

	// mu is shared by the cluster's tables, as their writer is.
	mu      *sync.Mutex
	dropped bool
	status  cache.TableStatus
	samples *cache.Samples
	// reached has the API version of the records, and says where watches may resume.
	reached cache.Checkpoint
	// refusal is why the kind cannot be listed cluster-wide, if it is watched per namespace.
	refusal string
}

func (t *table) write(edit func(kind cache.Kind)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.dropped {
		edit(t.kind.GroupKind)
		t.writer.CommitSoon()
	}
}

func (t *table) pack(from endpoint, o runtime.Object) (*cache.Record, error) {
	object, ok := o.(kinds.Object)
	if !ok || from.typed && !t.kind.Is(object) {
		return nil, fmt.Errorf("the list of %s holds a %T", from.resource, o)
	}
	return t.kind.Encode(&t.packer, object)
}

// apply writes one event of a watch.
func (t *table) apply(from endpoint, event watch.Event) error {
	object, err := objectOf(event)
	if err != nil {
		return err
	}
	t.write(func(kind cache.Kind) {
		// Go has no priorities, so queries would queue behind each burst of changes. The processor
		// is taken after the cluster's lock, so that waiting for one cluster holds up no other.
		t.processors <- struct{}{}
		defer func() { <-t.processors }()
		switch event.Type {
		case watch.Bookmark:
		case watch.Deleted:
			t.writer.Delete(kind, keyOf(object))
		default:
			var record *cache.Record
			if record, err = t.pack(from, event.Object); err != nil {
				return
			}
			t.writer.Put(kind, record)
		}
		t.editCheckpoint(func(reached map[string]string) { reached[from.namespace] = object.GetResourceVersion() })
	})
	return err
}

// replace publishes a complete list.
func (t *table) replace(records []*cache.Record, from endpoint, resourceVersion string) {
	t.write(func(cache.Kind) {
		if t.reached.APIVersion != from.version {
			t.changeVersion(from.version)
		}
		t.setState(from.namespace, cache.TableReady, "")
		t.replaceRecords(from.namespace, records)
		t.editCheckpoint(func(reached map[string]string) {
			if from.namespace == "" {
				clear(reached)
			}
			reached[from.namespace] = resourceVersion
		})
	})
	t.listed.send()
}

// changeVersion starts the table over, since in another API version every object reads differently.
func (t *table) changeVersion(version string) {
	if t.reached.APIVersion != "" {
		t.writer.Drop(t.kind.GroupKind)
		for _, n := range t.status.Namespaces {
			t.setState(n.Name, cache.TableSyncing, "")
		}
	}
	t.reached = cache.Checkpoint{APIVersion: version}
}

func (t *table) replaceRecords(namespace string, records []*cache.Record) {
	if namespace == "" {
		t.writer.Replace(t.kind.GroupKind, records, t.status)
	} else {
		t.writer.ReplaceNamespace(t.kind.GroupKind, namespace, records, t.status)
	}
}

func (t *table) editCheckpoint(edit func(reached map[string]string)) {
	reached := make(map[string]string, len(t.reached.ResourceVersions))
	maps.Copy(reached, t.reached.ResourceVersions)
	edit(reached)
	t.reached.ResourceVersions = reached
	t.writer.SetCheckpoint(t.kind.GroupKind, t.reached)
}

// checkpoint returns the resourceVersion from which a watch of an endpoint may resume without a list, or nothing.
func (t *table) checkpoint(at endpoint) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at.version != t.reached.APIVersion {
		return ""
	}
	return t.reached.ResourceVersions[at.namespace]
}

// forget makes the next watch of a namespace, or the cluster-wide one, start with a list.
func (t *table) forget(namespace string) {
	t.write(func(cache.Kind) { t.editCheckpoint(func(reached map[string]string) { delete(reached, namespace) }) })
}

// forgetAll makes every watch start with a list.
func (t *table) forgetAll() {
	t.write(func(cache.Kind) { t.editCheckpoint(func(reached map[string]string) { clear(reached) }) })
}

// newest returns the committed record that changed last, in one namespace or in all, or nil.
func (t *table) newest(namespace string) (newest *cache.Record) {
	held, _ := t.writer.Snapshot()
	if held == nil || held.Table(t.kind.GroupKind) == nil {
		return nil
	}
	latest := "1"
	for r := range held.Table(t.kind.GroupKind).All(cache.Range{Namespace: namespace}) {
		if order, err := resourceversion.CompareResourceVersion(r.ResourceVersion, latest); err == nil && order > 0 {
			newest, latest = r, r.ResourceVersion
		}
	}
	return newest
}

// resumed publishes that a watch has caught up.
func (t *table) resumed(from endpoint) { t.report(from.namespace, cache.TableReady, "") }

// outdate publishes that a table, or one namespace of it, which was current no longer is.
func (t *table) outdate(namespace, message string) {
	t.write(func(kind cache.Kind) {
		if t.status.In(namespace).State == cache.TableReady {
			t.setState(namespace, cache.TableFailed, message)
			t.writer.SetTableStatus(kind, t.status)
		}
	})
}

// report publishes the state of the table or of one namespace. What has failed keeps its
// records; what is forbidden or not served loses them.
func (t *table) report(namespace string, state cache.TableState, message string) {
	t.write(func(kind cache.Kind) {
		before := t.status.In(namespace)
		t.setState(namespace, state, message)
		if state == cache.TableReady || state == cache.TableFailed || state == before.State && !before.PerNamespace() {
			t.writer.SetTableStatus(kind, t.status)
			return
		}
		t.replaceRecords(namespace, nil)
		t.editCheckpoint(func(reached map[string]string) {
			maps.DeleteFunc(reached, func(name, _ string) bool { return namespace == "" || name == namespace })
		})
	})
}

func (t *table) setState(namespace string, state cache.TableState, message string) {
	namespaces := slices.Clone(t.status.Namespaces)
	switch i := slices.IndexFunc(namespaces, named(namespace)); {
	case i >= 0:
		if namespaces[i].State != state && state == cache.TableFailed {
			t.log.Warn("a kind cannot be listed", "kind", t.kind.String(), "namespace", namespace, "cause", message)
		}
		namespaces[i].State, namespaces[i].Message = state, message
		t.note(t.statusOf(namespaces))
	case state == cache.TableFailed:
		t.note(cache.TableStatus{State: state, Message: message, Namespaces: namespaces})
	default:
		t.note(cache.TableStatus{State: state, Message: message})
	}
}

// note keeps a status, and logs it if an operator could act on it.
func (t *table) note(status cache.TableStatus) {
	before := t.status
	t.status = status
	if before.State == status.State && before.PerNamespace() == status.PerNamespace() {
		return
	}
	kind := t.kind.String()
	switch {
	case status.State == cache.TableFailed, status.State == cache.TableForbidden:
		t.log.Warn("a kind cannot be listed", "kind", kind, "cause", status.Message)
	case status.State != cache.TableReady:
	case status.PerNamespace():
		t.log.Info("a kind may not be listed cluster-wide, and is watched per namespace", "kind", kind, "namespaces", status.ConfiguredNamespaces())
	case before.State != cache.TableSyncing:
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

// abandon ends the table's writes, and leaves its content to another replica.
func (t *table) abandon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped = true
}

func (t *table) drop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped = true
	t.writer.Drop(t.kind.GroupKind)
}
