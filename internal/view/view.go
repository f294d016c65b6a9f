// Package view is one caller's read of one snapshot: it filters, orders and
// pages objects, follows edges and adds up usage. Whatever an answer shows is read here.
//
// Every read passes through a [View], which checks the caller's rights, counts
// the work against a budget, and can note what was read so that a live query
// knows when to run again. A [Scope] says which objects are meant, a [List] is
// a scope narrowed by a filter in one view, and an [Object] is one of its items.
package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
)

// The cost of each kind of work, in units of one record looked at.
const (
	costList   = 10
	costItem   = 50
	costDecode = 50
)

// DefaultBudget is the default of [Options.Budget]. It allows twenty scans of
// a million pods, or an answer of some 150,000 objects with five fields each.
const DefaultBudget = 20_000_000

// Options configures a [View].
type Options struct {
	// Rights are the caller's. The default is [access.Everything].
	Rights access.Rights
	// Budget is the most work that the view does, in records looked at.
	Budget int64
	// Context, if set, ends the view's work when it ends, with its cause as the error.
	Context context.Context
	// Live marks a view that serves a stream: it notes what it reads, and its
	// lists need the right to watch too.
	Live bool
	// Latest returns the newest snapshot, for [View.Fresh]. Only mutations have it.
	Latest func() *cache.Snapshot
}

// Demand names a kind, or one namespace of it, that is watched only while it is in use.
type Demand struct {
	Cluster string
	Kind    cache.Kind
	// Namespace is set where the gateway may not list the kind cluster-wide.
	Namespace string
}

// View reads one snapshot for one operation. It is safe for concurrent use.
type View struct {
	snapshot *cache.Snapshot
	opts     Options
	*account
}

// account is what the views of one operation share.
type account struct {
	now     time.Time
	spent   atomic.Int64
	failure atomic.Pointer[error]

	mu     sync.Mutex
	topics map[cache.Topic]struct{}
	// demands is true for the kinds whose first list is still to come.
	demands map[Demand]bool
	// expiry is the earliest time given to [View.ValidUntil].
	expiry time.Time
}

// New returns a view of snapshot.
func New(snapshot *cache.Snapshot, opts Options) *View {
	if opts.Rights == nil {
		opts.Rights = access.Everything
	}
	if opts.Budget == 0 {
		opts.Budget = DefaultBudget
	}
	return &View{snapshot: snapshot, opts: opts, account: &account{now: instantOf(snapshot, opts)}}
}

// Fresh returns a view of the latest snapshot, from which a mutation's payload
// is read. It has the same rights as v, and spends from the same budget.
func (v *View) Fresh() *View {
	fresh := *v
	if v.opts.Latest != nil {
		fresh.snapshot = v.opts.Latest()
	}
	if fetcher := v.opts.Rights.Fetcher(); fetcher != nil {
		fetcher.Forget()
	}
	return &fresh
}

type contextKey struct{}

// NewContext returns a context that carries v to the root resolvers.
func NewContext(ctx context.Context, v *View) context.Context {
	return context.WithValue(ctx, contextKey{}, v)
}

// FromContext returns the operation's view.
func FromContext(ctx context.Context) *View { return ctx.Value(contextKey{}).(*View) }

// Snapshot returns what the view reads.
func (v *View) Snapshot() *cache.Snapshot { return v.snapshot }

// Topics returns what a live view has read so far, misses included.
func (v *View) Topics() []cache.Topic {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.topics))
}

// Demands returns the on-demand kinds that the view has used, each with
// whether the answer lacks it for now but would have it after a short wait.
func (v *View) Demands() map[Demand]bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.demands)
}

// Err reports whether the view has run out of budget or time, or met a filter that it
// cannot evaluate. From then on scans stop early, so whatever was read through
// it must be thrown away.
func (v *View) Err() error {
	if failure := v.failure.Load(); failure != nil {
		return *failure
	}
	if v.spent.Load() <= v.opts.Budget {
		return nil
	}
	return OverLimit(
		"the operation needs more than %d units of work: ask for smaller pages, fewer nested lists or a narrower filter", v.opts.Budget)
}

// Fail ends the view's work with an error, unless it has ended already.
func (v *View) Fail(err error) {
	first := cmp.Or(v.Err(), err)
	v.failure.CompareAndSwap(nil, &first)
}

// Stopped reports whether [View.Err] has an error. It is cheap enough to ask for every field.
func (v *View) Stopped() bool { return v.failure.Load() != nil || v.spent.Load() > v.opts.Budget }

// Work returns the units spent so far, and the budget.
func (v *View) Work() (spent, budget int64) { return v.spent.Load(), v.opts.Budget }

// Spend counts work that was done with what the view returned, and reports whether more may be done.
func (v *View) Spend(units int) bool { return v.spend(units) }

// pollEvery is the units of work between two looks at the context.
const pollEvery = 1024

// spend counts work, and reports whether more may be done.
func (v *View) spend(units int) bool {
	spent := v.spent.Add(int64(units))
	if ctx := v.opts.Context; ctx != nil && spent%pollEvery < int64(units) && ctx.Err() != nil {
		v.Fail(context.Cause(ctx))
	}
	return spent <= v.opts.Budget && v.failure.Load() == nil
}

// read notes a topic. It takes a function since most views note nothing.
func (v *View) read(topic func() cache.Topic) {
	if !v.opts.Live {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.topics == nil {
		v.topics = map[cache.Topic]struct{}{}
	}
	v.topics[topic()] = struct{}{}
}

func (v *View) demand(d Demand, awaited bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.demands == nil {
		v.demands = map[Demand]bool{}
	}
	v.demands[d] = awaited
}
