package cache

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func (t *Table) runs() (runs []string) {
	for r := range t.index.Between(0, t.index.Len(), false) {
		runs = append(runs, fmt.Sprint(r.term, *r.first, *r.last))
	}
	return runs
}

// Edits must join runs as well as cut them, or the index would grow under churn.
func TestAnEditedIndexEqualsOneBuiltAnew(t *testing.T) {
	random, table := rand.New(rand.NewPCG(testseed.Vary[uint64](1), 1)), newTable("")
	byTerms := map[string]*SharedFields{}
	for step := range 5000 {
		key := Key{fmt.Sprint("ns-", random.IntN(2)), fmt.Sprint("pod-", random.IntN(12))}
		old := table.Get(key)
		next := &Record{Key: &key, SharedFields: &SharedFields{Load: &Load{}}, Node: fmt.Sprint(random.IntN(2)), Health: Health(random.IntN(5))}
		for i, term := range []string{"l:common", "l:even", "l:rare"} {
			if random.IntN(10) < 9-4*i {
				next.Terms = append(next.Terms, term)
			}
		}
		// Siblings and versions point to one SharedFields, for which edits have a fast path.
		shared := fmt.Sprint(next.Terms)
		byTerms[shared] = cmp.Or(byTerms[shared], next.SharedFields)
		next.SharedFields = byTerms[shared]
		if old != nil && random.IntN(2) == 0 {
			next = nil
		}
		table.swap(old, next)
		anew := newTable("")
		anew.load(slices.Collect(table.All(Range{})))
		if got, want := table.runs(), anew.runs(); !slices.Equal(got, want) {
			t.Fatalf("after step %d the runs are\n%q, want\n%q", step, got, want)
		}
	}
}

func TestATemplatesPodsShareTheirRuns(t *testing.T) {
	table := newTable("")
	for i := range 100 {
		shared := &SharedFields{Terms: []string{fmt.Sprint("l:app=", i%2), "l:team=shop"}}
		table.swap(nil, &Record{Key: &Key{"ns", fmt.Sprintf("app%d-%d", i%2, i)}, SharedFields: shared})
	}
	if runs := table.runs(); len(runs) != 3 {
		t.Errorf("two templates of one team have the runs %q", runs)
	}
}
