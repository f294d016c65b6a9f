package access

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

// request is a question about one key: the attributes of one SubjectAccessReview.
type request struct {
	Question
	cache.Key
}

func (r request) size() int {
	return len(r.Verb) + len(r.Resource.Group) + len(r.Resource.Resource) + len(r.Subresource) + len(r.Namespace) + len(r.Name)
}

// scope returns the namespace whose roles and bindings affect the request, if any does.
func (r request) scope() string {
	if r.Resource.Group == "" && r.Resource.Resource == "namespaces" {
		// The API server reads a request for a namespace as one within it, so a role there can grant it.
		return r.Name
	}
	return r.Namespace
}

type answer struct {
	allowed bool
	err     error
}

// narrowerMayAllow reports whether a request with a narrower key may still be allowed.
// An authorizer that fails does not keep those before it from allowing.
func (a answer) narrowerMayAllow() bool {
	return !a.allowed && (a.err == nil || errors.Is(a.err, errAuthorizerFailed))
}

// decision is a cached answer. It is immutable.
type decision struct {
	answer
	// decided is when the cluster gave it, and expires when to ask again.
	decided, expires time.Time
}

// review is an access review that is pending or complete.
type review struct {
	// decision is nil until shortly before done is closed.
	decision atomic.Pointer[decision]
	done     chan struct{}
}

// denied returns a complete review that does not allow. The error may be nil.
func denied(err error) *review {
	r := &review{done: make(chan struct{})}
	r.complete(&decision{answer: answer{err: err}})
	return r
}

// complete sets the final decision, which may replace a fallback.
func (r *review) complete(d *decision) {
	if r.decision.Swap(d) == nil {
		close(r.done)
	}
}

func (r *review) wait(ctx context.Context) (bool, error) {
	if r.decision.Load() == nil {
		select {
		case <-r.done:
		case <-ctx.Done():
			return false, errNoAnswer
		}
	}
	d := r.decision.Load()
	return d.allowed, d.err
}

// usable reports whether a review, which may be nil, is pending or has not expired.
func (r *review) usable() bool {
	if r == nil {
		return false
	}
	d := r.decision.Load()
	return d == nil || time.Now().Before(d.expires)
}

// fallback returns an expired review's decision, extended briefly. It returns
// nil if the review is nil or failed, or if its grace period is over.
func (r *review) fallback(grace time.Duration) *decision {
	if r == nil {
		return nil
	}
	d := *r.decision.Load()
	left := grace - time.Since(d.decided)
	if d.err != nil || left <= 0 {
		return nil
	}
	d.expires = time.Now().Add(min(left, retryAfter))
	return &d
}
