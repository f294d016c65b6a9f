package property_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
)

// crowd is enough pods for several chunks, and for a caller with one namespace to use columns.
const crowd = 1400

// eachWorld runs a test on some small fleets, and on one with a large table.
func eachWorld(t *testing.T, small int, test func(*world)) {
	for seed := range small {
		t.Run(fmt.Sprint("small ", seed), func(t *testing.T) { test(newWorld(t, seed, 0)) })
	}
	t.Run("large", func(t *testing.T) { test(newWorld(t, 0, crowd)) })
}

// callers returns one caller who sees everything, one who sees one namespace's pods, and some with random rights.
func (w *world) callers() []caller {
	tenant := w.newCaller(6)
	tenant.limit("one", "pods", "a-b")
	return []caller{w.newCaller(1 << 30), tenant, w.newCaller(8), w.newCaller(3)}
}

func (w *world) lists() []*list {
	if w.crowd > 0 {
		return []*list{pods}
	}
	return []*list{pods, pick(w.random, otherLists...)}
}

func TestAnswersEqualANaiveEvaluationOfTheSelectedFields(t *testing.T) {
	var asked, selective, undecided int
	eachWorld(t, 6, func(w *world) {
		callers, asking := w.callers(), w.lists()
		var snapshots []*cache.Snapshot
		for round := range 8 {
			snapshots = append(snapshots, w.fleet.Store.Snapshot())
			s := session{w, callers[round%len(callers)], snapshots[round]}
			if w.oneIn(4) {
				s.snapshot = pick(w.random, snapshots...) // The columns are newer than this.
			}
			for _, l := range asking {
				all := s.selectAll(l)
				for range 6 {
					matched, maybes := s.check(w.question(all))
					asked, undecided = asked+1, undecided+min(maybes, 1)
					if matched > 0 && matched < len(all.rows) {
						selective++
					}
				}
			}
			w.change(pick(w.random, 1, 5, 40), anything)
			if w.oneIn(4) {
				w.upset()
			}
		}
	})
	assert.Greater(t, selective, asked/4, "too few filters match some rows and not others")
	assert.Greater(t, undecided, asked/50, "too few filters meet an unknown value")
}

func TestColumnsFollowEveryChange(t *testing.T) {
	eachWorld(t, 4, func(w *world) {
		s := session{w, w.callers()[0], w.fleet.Store.Snapshot()}
		for _, l := range w.lists() {
			for round := range 3 {
				earlier := s
				w.change(pick(w.random, 2, 6, 20), anything)
				s.snapshot = w.fleet.Store.Snapshot()
				s.checkEveryField(l)
				if round == 1 {
					earlier.checkEveryField(l)
				}
			}
		}
	})
}

// checkEveryField groups by each field in turn, which brings all of their columns to the snapshot.
func (s session) checkEveryField(l *list) {
	q := s.question(s.selectAll(l))
	q.filter = merged(nil)
	for _, q.grouped = range slices.Concat(l.fields, l.flattened) {
		if q.grouped.elements == nil {
			a := s.ask(q, groupsPart, nil)
			require.Equal(s.t, toJSON(q.groupsOf(q.rows)), toJSON(a.GroupBy), a.asked)
		}
	}
}

func TestHiddenChangesChangeNothingThatACallerReceives(t *testing.T) {
	eachWorld(t, 5, func(w *world) {
		callers := w.callers()
		for _, limited := range callers[1:] {
			s := session{w, limited, w.fleet.Store.Snapshot()}
			var questions []question
			for _, l := range w.lists() {
				all := s.selectAll(l)
				for range 6 {
					questions = append(questions, w.question(all))
				}
			}
			before := s.transcript(questions)

			w.change(150, limited.hidden)
			s.snapshot = w.fleet.Store.Snapshot()
			if w.oneIn(2) {
				// Nor may it matter which columns another caller has built.
				session{w, callers[0], s.snapshot}.transcript(questions)
			}
			for i, after := range s.transcript(questions) {
				require.Equal(w.t, before[i], after, "for a caller limited to %v", limited.limits)
			}
		}
	})
}

// transcript returns each request with its whole response and its cost.
func (s session) transcript(questions []question) (exchanges []string) {
	for _, q := range questions {
		for _, p := range []part{pagePart, groupsPart, statsPart} {
			query, variables := q.request(p, object{"first": 5})
			response, cost := s.run(query, variables)
			exchanges = append(exchanges, fmt.Sprintf("%s\n%s\n%s\ncost %d", query, toJSON(variables), toJSON(response), cost))
		}
	}
	return exchanges
}
