package redis

import (
	"context"
	"errors"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// follow keeps up with the holder until a time.
func (r *role) follow(ctx context.Context, report report, until time.Time) {
	if r.importer == nil && r.worthLoading(report) {
		r.load(ctx, report)
		report.link = r.at.link
	}
	if r.importer == nil {
		return
	}
	// The head was read first, so if it is elsewhere its entry must be there to read.
	behind := report.link != r.at.link
	for first := true; r.importer != nil && (first || time.Now().Before(until)); first = false {
		if r.read(ctx, time.Until(until)) == 0 {
			if first && behind {
				r.importer = nil
			}
			break
		}
	}
	if r.importer != nil && report.live != leftOver {
		r.served = time.Now()
	}
}

// worthLoading keeps a replica from going back in time, which would also bring back revoked role bindings.
func (r *role) worthLoading(report report) bool {
	switch {
	case report.link == "" || time.Now().Before(r.loadAfter):
		return false
	case r.watching != nil && r.state() == cache.Ready:
		return report.live == liveReady
	default:
		return report.live != leftOver
	}
}

// read applies the next entries, and returns how many there were.
func (r *role) read(ctx context.Context, block time.Duration) int {
	n, err := r.slot.read(ctx, &r.at, block, func(ops []cache.Op) error {
		if r.partial = append(r.partial, ops...); !ops[len(ops)-1].Last() {
			return nil
		}
		ops, r.partial = r.partial, nil
		return r.importer.Apply(ops)
	})
	if errors.Is(err, errBroken) {
		r.log.Debug("loading the cluster again", "cause", err)
		r.importer = nil
	}
	return n
}

// load starts to follow from the published fields, if they are of use.
func (r *role) load(ctx context.Context, report report) {
	image, at, err := r.slot.load(ctx)
	if err != nil {
		r.log.Debug("the cluster cannot be loaded", "cause", err)
		return
	}
	// What the replica has is better than a first sync that is under way.
	if r.hasData() && (image.Status.Catalog == nil || image.Status.State == cache.Syncing && r.state() != cache.Syncing) {
		r.loadAfter = time.Now().Add(reloadAfter)
		return
	}
	if report.live == leftOver && image.Status.State == cache.Ready && time.Since(image.LastContact) > freshFor {
		image.Status.State, image.Status.Message = cache.Stale, "loaded from Redis, and catching up"
	}
	r.watching.stop()
	r.watching, r.partial, r.at, r.served = nil, nil, at, time.Now()
	r.importer = r.cluster.Writer.Follow(image)
	r.log.Info("loaded the cluster from Redis")
}

func (r *role) hasData() bool {
	c, _ := r.cluster.Writer.Snapshot()
	return c != nil && c.Catalog != nil
}
