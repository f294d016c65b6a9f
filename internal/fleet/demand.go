package fleet

import (
	"slices"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// maxUnknownKinds bounds a cluster's tables for kinds that its discovery does
// not list, since callers can make up any number of names.
const maxUnknownKinds = 64

// want notes a use of a collection, and gives its kind a table and a watcher if it has none.
func (c *cluster) want(collection cache.Collection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resting {
		c.wantElsewhere(collection, time.Now())
		return
	}
	gk := collection.Kind
	if t := c.tables[gk]; t != nil {
		t.usedAt = time.Now()
		t.wantNamespace(collection.Namespace)
		// Someone is waiting for this kind, which may have been installed by now.
		if c.session != nil && c.unknown(gk) && time.Since(c.catalog.current().at) > c.opts.ProbeInterval {
			c.session.discoverNow.send()
		}
		return
	}
	if c.unknown(gk) {
		c.makeRoomForUnknown()
	}
	kind := kinds.Of(gk)
	t := c.addTable(kind)
	t.wantNamespace(collection.Namespace)
	c.writer.Commit()
	if c.session != nil && c.allows(kind) {
		c.session.watch(t, t.usedAt)
	}
}

func (c *cluster) allows(kind *kinds.Kind) bool {
	return kind.Watch != kinds.OptIn || c.opts.WatchSecrets
}

// unknown reports whether a kind is neither built in nor listed by discovery.
func (c *cluster) unknown(gk cache.Kind) bool {
	if l := c.catalog.current(); l != nil {
		if _, listed := l.preferred[gk]; listed {
			return false
		}
	}
	return kinds.Lookup(gk) == nil
}

func (c *cluster) newTable(kind *kinds.Kind) *table {
	return &table{
		kind: kind, writer: c.writer, log: c.log, processors: c.processors, mu: &c.writing,
		namespaceWanted: newSignal(), listed: newSignal(),
		usedAt: time.Now(), namespacesUsedAt: map[string]time.Time{}, stop: func() {}, samples: &cache.Samples{},
	}
}

func (c *cluster) addTable(kind *kinds.Kind) *table {
	t := c.newTable(kind)
	t.status = cache.TableStatus{State: cache.TableSyncing, Message: firstList}
	if !c.allows(kind) {
		t.status = cache.TableStatus{State: cache.TableForbidden, Message: kind.Resource + " are watched only with --watch-secrets"}
	}
	c.writer.SetTableStatus(kind.GroupKind, t.status)
	c.tables[kind.GroupKind] = t
	return t
}

func (c *cluster) makeRoomForUnknown() {
	var unknown []*table
	for gk, t := range c.tables {
		if c.unknown(gk) {
			unknown = append(unknown, t)
		}
	}
	if len(unknown) >= maxUnknownKinds {
		c.dropTable(slices.MinFunc(unknown, func(a, b *table) int { return a.usedAt.Compare(b.usedAt) }))
	}
}

func (c *cluster) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tables {
		if t.kind.Watch != kinds.Always && time.Since(t.usedAt) > c.opts.IdleTimeout {
			c.dropTable(t)
		}
	}
	c.writer.Commit()
}

func (c *cluster) dropTable(t *table) {
	delete(c.tables, t.kind.GroupKind)
	t.stop()
	t.drop()
}
