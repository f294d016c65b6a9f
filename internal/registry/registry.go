// Package registry keeps what admins store at run time: clusters with their
// credentials, and resource groups.
//
// All of it is one document in a [Storage]. A change is worked out on the
// latest [State], swapped in if nobody else was quicker, and handed to the
// [Fleet] before it is acknowledged. Credentials are sealed in the document, and
// leave the package only inside a client configuration that is held to the
// operator's [AllowList].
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
	"github.com/fleetgraph/fleetgraph/internal/code"
)

// maxSwaps is how often a change is tried while others keep getting in first.
const maxSwaps = 100

// Options configures a [Registry].
type Options struct {
	// Storage may be nil. The registry is then empty, and refuses every change.
	Storage Storage
	// Key seals credentials. Without it no cluster can be registered.
	Key *Key
	// Allow bounds where registered clusters may be. Its zero value allows nothing.
	Allow AllowList
	// Logger defaults to slog's default.
	Logger *slog.Logger
}

// Fleet is what serves the registry's clusters beside those of other sources.
type Fleet interface {
	// Reserves reports whether a name belongs to another source.
	Reserves(name string) bool
	// Serves reports whether a cluster of this name is in the fleet.
	Serves(name string) bool
	// Sync returns once the fleet shows [Registry.State].
	Sync()
}

// Registry is safe for concurrent use. Its changes fail with [Faults].
type Registry struct {
	opts Options
	// shared is the storage, if it is of that sort.
	shared Shared
	fleet  Fleet
	state  atomic.Pointer[State]
	shown  atomic.Pointer[showing]

	// mu orders changes and reloads. Readers of state do not take it.
	mu sync.Mutex
}

// Open loads what is stored, and writes nothing. It fails unless all of it can
// be read, or a [Shared] storage is away: then the state is Unread until Run loads it.
func Open(ctx context.Context, opts Options) (_ *Registry, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	r := &Registry{opts: opts}
	r.shared, _ = opts.Storage.(Shared)
	r.state.Store(&State{Unread: opts.Storage != nil})
	if opts.Storage != nil {
		err = r.load(ctx)
	}
	if errors.Is(err, errAway) {
		opts.Logger.Warn("the registry cannot be read yet; its clusters and resource groups will follow", "error", err)
		err = nil
	}
	r.shown.Store(&showing{r.Version(), make(chan struct{})})
	return r, err
}

// Attach names the fleet. Call it once, before Run and before any change.
func (r *Registry) Attach(fleet Fleet) { r.fleet = fleet }

// State returns what the registry holds now.
func (r *Registry) State() *State { return r.state.Load() }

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
	r.state.Store(state)
	return nil
}

// read returns what the storage holds. A shared one that is empty at the first
// look may just have been flushed, so running replicas get time to restore its clusters.
func (r *Registry) read(ctx context.Context) (document []byte, version uint64, err error) {
	document, version, err = r.opts.Storage.Load(ctx)
	if err != nil || document != nil || r.shared == nil || !r.State().Unread {
		return document, version, err
	}
	if errors.Is(r.shared.Reach(ctx), redis.ErrOtherFleet) {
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

// change stores what edit makes of a copy of the latest state, if it will last.
// Edit may be called again, and must replace a cluster or group to change it.
func (r *Registry) change(ctx context.Context, edit func(*State) error) error {
	return r.commit(ctx, Shared.CheckDurable, edit)
}

// remove is change for an edit that only takes away, which any storage may be given.
func (r *Registry) remove(ctx context.Context, edit func(*State) error) error {
	return r.commit(ctx, Shared.Reach, edit)
}

// commit stores an edit, unless the storage is shared and fails a check.
func (r *Registry) commit(ctx context.Context, check func(Shared, context.Context) error, edit func(*State) error) error {
	if r.opts.Storage == nil {
		return fault("", code.NotEnabled, "the gateway has nowhere to store this: start it with --state-file")
	}
	var err error
	if r.shared != nil {
		// Outside the lock, so that changes do not queue to find that the storage is away.
		err = check(r.shared, ctx)
	}
	if err == nil {
		err = r.swap(ctx, edit)
	}
	if _, expected := errors.AsType[Faults](err); err != nil && !expected {
		r.opts.Logger.Error("a change to the registry cannot be stored", "error", err)
		return fault("", code.Unavailable, "the change cannot be stored: %v", err)
	}
	return err
}

// swap tries an edit until nobody else gets in first.
func (r *Registry) swap(ctx context.Context, edit func(*State) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.show()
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
	if next.version, err = r.opts.Storage.Swap(ctx, old.version, document); err != nil {
		return err
	}
	r.state.Store(next)
	return nil
}
