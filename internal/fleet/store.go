package fleet

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	informer "k8s.io/client-go/tools/cache"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

var _ informer.TransformingStore = (*attempt)(nil)

// packed stands in for an object while the reflector collects a list. It
// carries its error along, since the reflector would skip the object instead.
type packed struct {
	record *cache.Record
	err    error
}

// GetObjectKind implements [runtime.Object].
func (*packed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements [runtime.Object]. Records are immutable.
func (p *packed) DeepCopyObject() runtime.Object { return p }

func (a *attempt) pack(o any) *packed {
	if p, ok := o.(*packed); ok {
		return p
	}
	object, ok := o.(kinds.Object)
	if !ok || a.at.typed && !a.table.kind.Is(object) {
		return &packed{err: fmt.Errorf("the list of %s holds a %T", a.at.resource, o)}
	}
	a.arrived.Add(1)
	record, err := a.table.kind.Pack(&a.table.packer, object)
	return &packed{record, err}
}

// Transformer makes the reflector pack a streaming list as it arrives.
func (a *attempt) Transformer() informer.TransformFunc {
	return func(o any) (any, error) { return a.pack(o), nil }
}

// Replace receives the complete list.
func (a *attempt) Replace(objects []any, resourceVersion string) error {
	records := make([]*cache.Record, len(objects))
	for i, o := range objects {
		p := a.pack(o)
		if p.err != nil {
			return p.err
		}
		records[i] = p.record
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.resumeAt == "" {
		a.table.replace(records, a.at, resourceVersion)
	}
	close(a.listed)
	a.settle()
	return nil
}

// Add receives a new object.
func (a *attempt) Add(o any) error { return a.Update(o) }

// Update receives a changed object.
func (a *attempt) Update(o any) error {
	defer a.session.cluster.admitChange()()
	p := a.pack(o)
	if p.err != nil {
		// The reflector would carry on, and leave the table wrong.
		a.cancel(p.err)
		return p.err
	}
	a.table.put(p.record)
	return nil
}

// Delete receives a deleted object.
func (a *attempt) Delete(o any) error {
	defer a.session.cluster.admitChange()()
	if skimmed, ok := o.(*kinds.Skimmed); ok {
		skimmed.Release()
	}
	name, err := informer.ObjectToName(o)
	if err == nil {
		a.table.remove(cache.Key{Namespace: name.Namespace, Name: name.Name})
	}
	return err
}

// UpdateResourceVersion receives how far the watch has come.
func (a *attempt) UpdateResourceVersion(resourceVersion string) {
	// A streaming list reports versions before its objects reach the table.
	if a.isListed() {
		a.table.reach(resourceVersion)
	}
}

// Resync is never called, since the reflector has no resync period.
func (a *attempt) Resync() error { return nil }
