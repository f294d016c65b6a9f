// Package registry keeps what admins store at run time: clusters with their
// credentials, and resource groups.
//
// All of it is one document in a [Storage]. A change is applied to the latest [State] and stored by
// compare-and-swap before it is acknowledged. Credentials are sealed in the document, and leave
// the package only inside a connection target that is limited to the operator's allow-list.
// The registry knows nothing of the fleet, which reads it through a provider.
package registry

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache/redis"
	"github.com/fleetgraph/fleetgraph/internal/async"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fleet/connection/untrusted"
)

// maxSwaps is how often a change is tried while it conflicts with other writers.
const maxSwaps = 100

// reloadRetry is the delay before a registry that could not be read is read again, unless the storage changes first.
const reloadRetry = 5 * time.Second

// Options configures a [Registry].
type Options struct {
	// Storage may be nil. The registry is then empty, and refuses every change.
	Storage Storage
	// Key seals credentials. Without it no cluster can be registered.
	Key *Key
	// Allow limits where registered clusters may be. Its zero value allows nothing.
	Allow untrusted.AllowList
	// Logger defaults to slog's default.
	Logger *slog.Logger
}

// Registry is safe for concurrent use. Its changes fail with [code.UserErrors].
type Registry struct {
	opts Options
	// shared is the storage, if it is a shared one.
	shared Shared
	latest atomic.Pointer[published]

	// mu orders changes and reloads. Readers do not take it.
	mu sync.Mutex
}

// published is a state. The next one closes superseded.
type published struct {
	state      *State
	superseded chan struct{}
}

// Open loads what is stored, and writes nothing. It fails unless all of it can
// be read, or a [Shared] storage is unavailable: then the state is Unread until Run loads it.
func Open(ctx context.Context, opts Options) (_ *Registry, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	r := &Registry{opts: opts}
	r.shared, _ = opts.Storage.(Shared)
	r.publish(&State{Unread: opts.Storage != nil})
	if opts.Storage != nil {
		err = r.load(ctx)
	}
	if errors.Is(err, errUnavailable) {
		opts.Logger.Warn("the registry cannot be read yet; its clusters and resource groups will follow", "error", err)
		err = nil
	}
	return r, err
}

// Run follows other writers of the storage until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	if r.shared == nil {
		return
	}
	changed := async.NewSignal()
	defer async.Start(ctx, func(ctx context.Context) { r.shared.Watch(ctx, changed) }).Stop()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
		r.mu.Lock()
		err := r.load(ctx)
		r.mu.Unlock()
		if err == nil {
			retry = nil
			continue
		}
		if retry == nil && ctx.Err() == nil {
			r.opts.Logger.Warn("the registry cannot be reloaded; its last state stays in use", "error", err)
		}
		retry = time.After(reloadRetry)
	}
}

// State returns what the registry holds now.
func (r *Registry) State() *State { return r.latest.Load().state }

// Changed returns a channel that the next change of state closes.
func (r *Registry) Changed() <-chan struct{} { return r.latest.Load().superseded }

// Version returns the version of [Registry.State]. It rises with every change.
func (r *Registry) Version() uint64 { return r.State().version }

// Await waits until the registry has a version or a later one. It returns false if ctx ends first.
func (r *Registry) Await(ctx context.Context, version uint64) bool {
	for latest := r.latest.Load(); latest.state.version < version; latest = r.latest.Load() {
		select {
		case <-latest.superseded:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (r *Registry) publish(state *State) {
	if old := r.latest.Swap(&published{state, make(chan struct{})}); old != nil {
		close(old.superseded)
	}
}

// HoldsClusters reports whether the registry can hold any: without a key it has only groups.
func (r *Registry) HoldsClusters() bool { return r.opts.Key != nil }

func (r *Registry) load(ctx context.Context) error {
	document, version, err := r.read(ctx)
	if old := r.State(); err != nil || !old.Unread && old.version == version {
		return err
	}
	state, err := parse(document)
	if err != nil {
		return err
	}
	if err := state.open(r.opts.Key); err != nil {
		return err
	}
	state.version = version
	r.publish(state)
	return nil
}

// read returns what the storage holds. A shared one that is empty at the first
// read may just have been flushed, so running replicas get time to restore its clusters.
func (r *Registry) read(ctx context.Context) (document []byte, version uint64, err error) {
	document, version, err = r.opts.Storage.Load(ctx)
	if err != nil || document != nil || r.shared == nil || !r.State().Unread {
		return document, version, err
	}
	if errors.Is(r.shared.Ping(ctx), redis.ErrOtherFleet) {
		return nil, 0, nil
	}
	if r.HoldsClusters() {
		select {
		case <-ctx.Done():
		case <-time.After(restoreWithin):
		}
		document, version, err = r.opts.Storage.Load(ctx)
	}
	if err == nil && document == nil {
		r.reportEmpty(ctx)
	}
	return document, version, err
}

// change stores what edit makes of a copy of the latest state, if the storage is durable.
// Edit may be called again, and must replace a cluster or group to change it.
func (r *Registry) change(ctx context.Context, edit func(*State) error) error {
	return r.commit(ctx, Shared.CheckDurable, edit)
}

// remove is change for an edit that only deletes, which is allowed even if the storage is not durable.
func (r *Registry) remove(ctx context.Context, edit func(*State) error) error {
	return r.commit(ctx, Shared.Ping, edit)
}

// commit stores an edit, unless the storage is shared and fails a check.
func (r *Registry) commit(ctx context.Context, check func(Shared, context.Context) error, edit func(*State) error) error {
	if r.opts.Storage == nil {
		return userError("", code.NotEnabled, "the gateway has nowhere to store this: start it with --state-file")
	}
	var err error
	if r.shared != nil {
		// Outside the lock, so that changes do not queue to find that the storage is unavailable.
		err = check(r.shared, ctx)
	}
	if err == nil {
		err = r.swap(ctx, edit)
	}
	if _, expected := errors.AsType[code.UserErrors](err); err != nil && !expected {
		r.opts.Logger.Error("a change to the registry cannot be stored", "error", err)
		return userError("", code.Unavailable, "the change cannot be stored: %v", err)
	}
	return err
}

// swap tries an edit until it no longer conflicts with another writer.
func (r *Registry) swap(ctx context.Context, edit func(*State) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := ErrConflict
	for swaps := 0; errors.Is(err, ErrConflict) && swaps < maxSwaps; swaps++ {
		// An edit must not be refused for what another replica has just changed.
		if swaps > 0 || r.shared != nil {
			if err := r.load(ctx); err != nil {
				return err
			}
		}
		err = r.try(ctx, edit)
	}
	return err
}

func (r *Registry) try(ctx context.Context, edit func(*State) error) error {
	old := r.State()
	next := &State{Clusters: slices.Clone(old.Clusters), Groups: slices.Clone(old.Groups)}
	if err := edit(next); err != nil {
		return err
	}
	document, err := next.encode()
	if err != nil {
		return err
	}
	next.version, err = r.opts.Storage.Swap(ctx, old.version, document)
	if err != nil {
		return err
	}
	r.publish(next)
	return nil
}
