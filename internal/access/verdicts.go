package access

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// verdictTTL is how long a verdict is used, unless a role or binding changes first.
	verdictTTL = 30 * time.Second
	// retryAfter is how long a review that failed is not repeated.
	retryAfter = 2 * time.Second
	// patience is how long a caller waits for a review where an earlier one
	// can stand in. A cluster that falls silent is not known to be so at once.
	patience = 500 * time.Millisecond
	// maxQuestionSize is in bytes. Questions are kept, and callers write them.
	maxQuestionSize = 1024
)

var (
	errNoAnswer     = code.Errorf(code.Unavailable, "your rights there cannot be checked just now")
	errUndecided    = code.Errorf(code.Unavailable, "your rights there cannot be checked, since one of the cluster's authorizers fails")
	errMayNotReview = code.Errorf(code.Unavailable, "your rights there cannot be checked, since the gateway may not create access reviews")
	errLongQuestion = code.Errorf(code.LimitExceeded, "the names in one access review may have at most %d bytes", maxQuestionSize)
)

// asked is a question about one key.
type asked struct {
	Question
	cache.Key
}

func (a asked) size() int {
	return len(a.Verb) + len(a.Resource.Group) + len(a.Resource.Resource) + len(a.Subresource) + len(a.Namespace) + len(a.Name)
}

// scope returns the namespace whose roles and bindings bear on the question, if any does.
func (a asked) scope() string {
	if a.Resource.Group == "" && a.Resource.Resource == "namespaces" {
		// The API server reads a request for a namespace as one within it, so a role there can grant it.
		return a.Name
	}
	return a.Namespace
}

type answer struct {
	allowed bool
	err     error
}

// open reports whether a narrower question may yet be allowed. An authorizer
// that fails does not keep those before it from allowing.
func (a answer) open() bool { return !a.allowed && (a.err == nil || errors.Is(a.err, errUndecided)) }

// ruling is an answer and its age. It is immutable.
type ruling struct {
	answer
	// given is when the cluster gave it, and expires when to ask again.
	given, expires time.Time
}

// verdict is a cluster's ruling, or the wait for it.
type verdict struct {
	// ruling is nil until shortly before done is closed.
	ruling atomic.Pointer[ruling]
	done   chan struct{}
}

func newVerdict() *verdict { return &verdict{done: make(chan struct{})} }

func failedVerdict(err error) *verdict {
	v := newVerdict()
	v.settle(&ruling{answer: answer{err: err}})
	return v
}

// denial is the verdict on a caller who is nobody in the cluster.
var denial = failedVerdict(nil)

// settle gives the verdict its last word, which may replace a stand-in.
func (v *verdict) settle(r *ruling) {
	if v.ruling.Swap(r) == nil {
		close(v.done)
	}
}

func (v *verdict) wait(ctx context.Context) (bool, error) {
	if v.ruling.Load() == nil {
		select {
		case <-v.done:
		case <-ctx.Done():
			return false, errNoAnswer
		}
	}
	r := v.ruling.Load()
	return r.allowed, r.err
}

func (v *verdict) usable() bool {
	if v == nil {
		return false
	}
	r := v.ruling.Load()
	return r == nil || time.Now().Before(r.expires)
}

// standIn returns an expired verdict's ruling, made good for a moment more, or
// nil if there is none or it is past its grace.
func (v *verdict) standIn(grace time.Duration) *ruling {
	if v == nil {
		return nil
	}
	r := *v.ruling.Load()
	left := grace - time.Since(r.given)
	if r.err != nil || left <= 0 {
		return nil
	}
	r.expires = time.Now().Add(min(left, retryAfter))
	return &r
}

// verdict returns the answer to one question, and has the cluster asked if there is none that is fresh.
func (g *Gate) verdict(caller *Caller, what asked) *verdict {
	cluster := g.store.Snapshot().Cluster(what.Cluster)
	if cluster == nil {
		return failedVerdict(errNoAnswer)
	}
	if what.size() > maxQuestionSize {
		return failedVerdict(errLongQuestion)
	}
	if !caller.Local() && !caller.countsIn(cluster.Name) {
		return denial
	}
	c := g.courtOf(cluster)
	return c.find(caller, what, func(slots chan struct{}, v, previous *verdict) {
		g.decide(c, cluster, v, previous, func() (bool, error) {
			return c.hear(slots, func(ctx context.Context) (bool, error) { return g.review(ctx, cluster, caller, what) })
		})
	})
}

// decide settles v by a review or, while that is overdue or if it fails, by a
// previous verdict that is still within its grace. Without one, an overdue
// review is waited for, unless the cluster is away.
func (g *Gate) decide(c *court, cluster *cache.Cluster, v, previous *verdict, review func() (bool, error)) {
	wait := patience
	if c.overdue.within(reviewTimeout) || c.down(cluster) {
		// One operation asks several questions in turn, and should wait only once.
		wait = 0
	}
	overdue := time.AfterFunc(wait, func() {
		interim := previous.standIn(g.opts.Grace)
		if interim == nil && away(cluster) {
			interim = failure(errNoAnswer)
		}
		if interim == nil {
			return
		}
		if v.ruling.CompareAndSwap(nil, interim) {
			if wait > 0 {
				c.overdue.note()
			}
			close(v.done)
		}
	})
	defer overdue.Stop()

	began := time.Now()
	allowed, err := review()
	if err == nil {
		ttl := verdictTTL
		if !allowed && away(cluster) {
			// An API server that is starting denies everything until it has read its roles.
			ttl = retryAfter
		}
		v.settle(&ruling{answer{allowed: allowed}, began, began.Add(ttl)})
		return
	}
	if !c.warned.within(time.Minute) {
		c.warned.note()
		g.opts.Logger.Warn("a caller's rights cannot be checked", "cause", err)
	}
	r := previous.standIn(g.opts.Grace)
	if r == nil {
		r = failure(gist(err))
	}
	v.settle(r)
}

func failure(err error) *ruling {
	return &ruling{answer: answer{err: err}, expires: time.Now().Add(retryAfter)}
}

// gist returns what any caller may be told of a review that failed.
func gist(err error) error {
	switch {
	case errors.Is(err, errEvaluation):
		return errUndecided
	case apierrors.IsForbidden(err):
		return errMayNotReview
	default:
		return errNoAnswer
	}
}
