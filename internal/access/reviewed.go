package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

const (
	// MaxQuestions is the most verdicts on single namespaces and objects that
	// one operation may need. A stream that has gathered that many starts over.
	MaxQuestions = 20_000
	// A stream asks its questions again this soon after verdicts were dropped,
	// and otherwise this often.
	doubtEvery, reaskEvery = 500 * time.Millisecond, 5 * time.Second
)

var errTooManyQuestions = failure{codeLimitExceeded, fmt.Sprintf("the operation needs more than %d access reviews", MaxQuestions)}

// reviewed is the rights of an authenticated caller. It keeps every answer, so
// that an operation is consistent and a stream can tell when one changes.
type reviewed struct {
	ctx    context.Context
	caller *Caller

	mu      sync.RWMutex
	answers map[asked]answer
	// allowed holds what Namespaces said, and suggested what that began from, by cluster.
	allowed   map[Question][]string
	suggested map[string][]string
	troubles  map[string]error
	named     int
}

type asked struct {
	Question
	cache.Key
}

type answer struct {
	allowed bool
	err     error
}

func newReviewed(ctx context.Context, caller *Caller) *reviewed {
	return &reviewed{
		ctx: ctx, caller: caller, answers: map[asked]answer{},
		allowed: map[Question][]string{}, suggested: map[string][]string{}, troubles: map[string]error{},
	}
}

func (r *reviewed) Caller() *Caller { return r.caller }

func (r *reviewed) Allows(q Question, key cache.Key) bool {
	allowed, _ := r.Check(q, key)
	return allowed
}

// Check asks cluster-wide first and then for the namespace, since either
// verdict serves many keys. RBAC can only add to what those allow.
func (r *reviewed) Check(q Question, key cache.Key) (bool, error) {
	a := r.ask(asked{Question: q})
	if !a.allowed && a.err == nil && key.Namespace != "" {
		a = r.ask(asked{q, cache.Key{Namespace: key.Namespace}})
	}
	if !a.allowed && a.err == nil && key.Name != "" {
		a = r.ask(asked{q, key})
	}
	return a.allowed, a.err
}

func (r *reviewed) ask(what asked) answer {
	r.mu.RLock()
	a, known := r.answers[what]
	full := r.named >= MaxQuestions
	r.mu.RUnlock()
	if known {
		return a
	}
	if a.err = errTooManyQuestions; !full {
		a.allowed, a.err = r.caller.gate.verdict(r.caller, what.Question, what.Key).wait(r.ctx)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if first, known := r.answers[what]; known {
		return first
	}
	if a.err != nil {
		r.troubles[what.Cluster] = a.err
	}
	if !full {
		if r.answers[what] = a; what.Key != (cache.Key{}) {
			r.named++
		}
	}
	return a
}

func (r *reviewed) Expect(q Question, namespaces []string) {
	for _, namespace := range namespaces[:min(len(namespaces), MaxQuestions)] {
		r.caller.gate.verdict(r.caller, q, cache.Key{Namespace: namespace})
	}
}

func (r *reviewed) Namespaces(q Question) []string {
	r.mu.Lock()
	allowed, known := r.allowed[q]
	if _, looked := r.suggested[q.Cluster]; !looked {
		r.suggested[q.Cluster] = r.caller.gate.suggest(r.caller, q.Cluster)
	}
	suggested := r.suggested[q.Cluster]
	r.mu.Unlock()
	if known || r.ask(asked{Question: q}).err != nil {
		return allowed
	}

	r.Expect(q, suggested)
	allowed = slices.DeleteFunc(slices.Clone(suggested), func(namespace string) bool { return !r.Allows(q, cache.Key{Namespace: namespace}) })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed[q] = allowed
	return allowed
}

func (r *reviewed) Trouble(cluster string) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.troubles[cluster]
}

func (r *reviewed) AwaitChange(ctx context.Context) bool {
	tick := time.NewTicker(doubtEvery)
	defer tick.Stop()
	var doubts uint64
	for reasked := time.Now(); ; {
		select {
		case <-ctx.Done():
			return false
		case <-tick.C:
		}
		if now := r.caller.gate.doubts.Load(); now != doubts || time.Since(reasked) >= reaskEvery {
			doubts, reasked = now, time.Now()
			if r.changed(ctx) {
				return ctx.Err() == nil
			}
		}
	}
}

// changed asks every question again, and reports whether any answer differs.
func (r *reviewed) changed(ctx context.Context) bool {
	r.mu.RLock()
	answers, suggested, full := maps.Clone(r.answers), maps.Clone(r.suggested), r.named >= MaxQuestions
	r.mu.RUnlock()
	gate := r.caller.gate
	for cluster, before := range suggested {
		if !slices.Equal(before, gate.suggest(r.caller, cluster)) {
			return true
		}
	}
	verdicts := make(map[asked]*verdict, len(answers))
	for what := range answers {
		verdicts[what] = gate.verdict(r.caller, what.Question, what.Key)
	}
	for what, v := range verdicts {
		if allowed, err := v.wait(ctx); allowed != answers[what].allowed || (err == nil) != (answers[what].err == nil) {
			return true
		}
	}
	return full
}
