package access

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	// maxQuestions is the most verdicts on single namespaces and objects that
	// one operation may need. A stream that has gathered that many starts over.
	maxQuestions = 20_000
	// A stream asks its questions again this soon after verdicts were dropped,
	// and otherwise this often.
	doubtEvery, reaskEvery = 500 * time.Millisecond, 5 * time.Second
)

var errTooManyQuestions = code.Errorf(code.LimitExceeded, "the operation needs more than %d access reviews", maxQuestions)

// reviewed is the rights of an authenticated caller. It keeps every answer, so
// that an operation is consistent and a stream can tell when one changes.
type reviewed struct {
	ctx    context.Context
	caller *Caller
	// fetcher is nil where impersonation is off.
	fetcher *Fetcher

	mu      sync.RWMutex
	answers map[asked]answer
	// allowed holds what Namespaces said, and suggested what that began from, by cluster.
	allowed   map[Question][]string
	suggested map[string]suggestion
	troubles  map[string]error
	named     int
	// expected holds the questions that Expect has started on.
	expected map[asked]bool
}

func newReviewed(ctx context.Context, caller *Caller) *reviewed {
	r := &reviewed{
		ctx: ctx, caller: caller, answers: map[asked]answer{}, expected: map[asked]bool{},
		allowed: map[Question][]string{}, suggested: map[string]suggestion{}, troubles: map[string]error{},
	}
	if caller.gate.opts.Configs != nil {
		r.fetcher = &Fetcher{ctx: ctx, caller: caller}
	}
	return r
}

func (r *reviewed) Fetcher() *Fetcher { return r.fetcher }

func (r *reviewed) Caller() *Caller { return r.caller }

func (r *reviewed) Allows(q Question, key cache.Key) bool {
	allowed, _ := r.Check(q, key)
	return allowed
}

// Check asks cluster-wide first and then for the namespace, since either
// verdict serves many keys. RBAC can only add to what those allow.
func (r *reviewed) Check(q Question, key cache.Key) (bool, error) {
	a := r.ask(asked{Question: q})
	if a.open() && key.Namespace != "" {
		a = r.ask(asked{q, cache.Key{Namespace: key.Namespace}})
	}
	if a.open() && key.Name != "" {
		a = r.ask(asked{q, key})
	}
	return a.allowed, a.err
}

func (r *reviewed) ask(what asked) answer {
	r.mu.RLock()
	a, known := r.answers[what]
	full := r.named >= maxQuestions
	r.mu.RUnlock()
	if known {
		return a
	}
	if a.err = errTooManyQuestions; !full {
		a.allowed, a.err = r.caller.gate.verdict(r.caller, what).wait(r.ctx)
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
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, namespace := range namespaces {
		if max(r.named, len(r.expected)) >= maxQuestions {
			return
		}
		what := asked{q, cache.Key{Namespace: namespace}}
		if _, known := r.answers[what]; !known && !r.expected[what] {
			r.expected[what] = true
			r.caller.gate.verdict(r.caller, what)
		}
	}
}

func (r *reviewed) Suggested(cluster string) []string { return r.suggestion(cluster).namespaces }

func (r *reviewed) suggestion(cluster string) suggestion {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, looked := r.suggested[cluster]
	if !looked {
		s = r.caller.gate.suggest(r.caller, cluster)
		r.suggested[cluster] = s
	}
	return s
}

func (r *reviewed) Namespaces(q Question) (allowed []string, all bool) {
	suggested := r.suggestion(q.Cluster)
	r.mu.RLock()
	allowed, known := r.allowed[q]
	r.mu.RUnlock()
	if wide := r.ask(asked{Question: q}); known || !wide.allowed && !wide.open() {
		return allowed, suggested.all
	}

	r.Expect(q, suggested.namespaces)
	for _, namespace := range suggested.namespaces {
		if r.ask(asked{q, cache.Key{Namespace: namespace}}).allowed {
			allowed = append(allowed, namespace)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed[q] = allowed
	return allowed, suggested.all
}

func (r *reviewed) Trouble(cluster string) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.troubles[cluster]
}

func (r *reviewed) AwaitChange(ctx context.Context) bool {
	// A slow fetch must not hold back the news of a verdict.
	either, changed := context.WithCancel(ctx)
	defer changed()
	if r.fetcher != nil {
		go func() {
			defer changed()
			r.fetcher.awaitChange(either)
		}()
	}
	r.awaitVerdictChange(either)
	return ctx.Err() == nil
}

// awaitVerdictChange returns once some answer no longer holds, or ctx ends.
func (r *reviewed) awaitVerdictChange(ctx context.Context) {
	tick := time.NewTicker(doubtEvery)
	defer tick.Stop()
	var doubts uint64
	for reasked := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if now := r.caller.gate.doubts.Load(); now != doubts || time.Since(reasked) >= reaskEvery {
			doubts, reasked = now, time.Now()
			if r.changed(ctx) {
				return
			}
		}
	}
}

// changed asks every question again, and reports whether any answer differs.
func (r *reviewed) changed(ctx context.Context) bool {
	r.mu.RLock()
	answers, suggested, full := maps.Clone(r.answers), maps.Clone(r.suggested), r.named >= maxQuestions
	searched := slices.Collect(maps.Keys(r.allowed))
	r.mu.RUnlock()
	gate := r.caller.gate
	for cluster, before := range suggested {
		now := gate.suggest(r.caller, cluster)
		if now.all != before.all {
			return true
		}
		// A namespace that was not suggested counted as refused.
		for _, namespace := range now.namespaces {
			if _, was := slices.BinarySearch(before.namespaces, namespace); was {
				continue
			}
			for _, q := range searched {
				if q.Cluster == cluster {
					answers[asked{q, cache.Key{Namespace: namespace}}] = answer{}
				}
			}
		}
	}
	return full || r.differs(ctx, answers)
}

// differs returns at the first verdict that contradicts its answer, so that a
// silent cluster does not hold back the news from another.
func (r *reviewed) differs(ctx context.Context, answers map[asked]answer) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	byCluster := map[string]map[*verdict]answer{}
	for what, before := range answers {
		if byCluster[what.Cluster] == nil {
			byCluster[what.Cluster] = map[*verdict]answer{}
		}
		byCluster[what.Cluster][r.caller.gate.verdict(r.caller, what)] = before
	}
	var waits sync.WaitGroup
	for _, verdicts := range byCluster {
		waits.Go(func() {
			for v, before := range verdicts {
				if allowed, err := v.wait(ctx); allowed != before.allowed || (err == nil) != (before.err == nil) {
					cancel()
					return
				}
			}
		})
	}
	waits.Wait()
	return ctx.Err() != nil
}
