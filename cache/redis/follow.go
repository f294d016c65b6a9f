package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// follow keeps up with the holder until a time.
func (r *role) follow(ctx context.Context, report report, until time.Time) {
	if report.link != "" && !r.trusts(report.origin) {
		// The cluster may have been rebuilt since this replica last asked it.
		r.checker.refresh(recheckAfter)
	}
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
	case report.holder == r.incompatibleHolder:
		return false
	case r.watching != nil && r.state() == cache.Ready:
		return report.live == liveReady
	default:
		return report.live != leftOver
	}
}

// read applies the next entries, and returns how many there were.
func (r *role) read(ctx context.Context, block time.Duration) int {
	n, err := r.slot.read(ctx, &r.at, block, func(ops []cache.Op, from origin) error {
		if !r.trusts(from) {
			return errOtherCluster
		}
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
	if !r.mayLoad(report.origin, report.live) {
		return
	}
	image, at, err := r.slot.load(ctx)
	if err == nil && !r.mayLoad(at.origin, report.live) {
		err = errOtherCluster
	}
	if err != nil {
		r.log.Debug("the cluster cannot be loaded", "cause", err)
		return
	}
	// What the replica has is better than a first sync that is under way.
	if r.hasData() && (image.Status.Catalog == nil || image.Status.State == cache.Syncing && r.state() != cache.Syncing) {
		r.loadAfter = time.Now().Add(reloadAfter)
		return
	}
	if kinds := r.cluster.Writer.Incompatible(image); len(kinds) > 0 {
		// This replica cannot follow that holder, so it watches the cluster itself. It keeps the other
		// tables as a warm start, and rewrites all the fields once it holds the lease.
		r.log.Info("Redis has kinds in another version's format, and they are listed again", "kinds", fmt.Sprint(kinds))
		r.incompatibleHolder = report.holder
		if r.watching != nil && r.hasData() {
			return
		}
	}
	outdated := report.live == leftOver && time.Since(image.LastContact) > freshFor
	if image.Status.State == cache.Ready && (outdated || !r.trusts(at.origin)) {
		image.Status.State, image.Status.Message = cache.Stale, "loaded from Redis, and catching up"
	}
	r.watching.Stop()
	r.watching, r.partial, r.at, r.served = nil, nil, at, time.Now()
	r.importer = r.cluster.Writer.Follow(image)
	if r.importer == nil {
		r.stopFollowing()
	}
	r.log.Info("loaded the cluster from Redis")
}

var errOtherCluster = errors.New("the published data is of another cluster than this replica finds at its address")

// trusts reports whether published data is of the cluster that this replica finds at its address.
func (r *role) trusts(published origin) bool { return r.checker.findings().trusts(published) }

// mayLoad also allows a replica that has nothing to tell the cluster by, not even
// an authority, to start with the last data of one that is down. It serves that as stale.
func (r *role) mayLoad(published origin, live liveness) bool {
	return r.trusts(published) || r.checker.findings().agrees(published) && live != liveReady && !r.hasData()
}

func (r *role) hasData() bool {
	c, _ := r.cluster.Writer.Snapshot()
	return c != nil && c.Catalog != nil
}
