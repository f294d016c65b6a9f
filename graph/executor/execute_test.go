package executor_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
)

func TestNullPropagatesToTheNearestNullablePosition(t *testing.T) {
	for query, want := range map[string]string{
		`{ item { failing n } }`:           `{"item":{"failing":null,"n":1}} item.failing`,
		`{ item { a: panicking n } }`:      `{"item":{"a":null,"n":1}} item.a`,
		`{ item { n next { missing } } }`:  `{"item":{"n":1,"next":null}} item.next.missing`,
		`{ items(n: 2) { missing } }`:      `{"items":null} items[0].missing items[1].missing`,
		`{ holes { n } }`:                  `{"holes":[{"n":1},null]}`,
		`{ holes { missing } }`:            `{"holes":[null,null]} holes[0].missing`,
		`{ tags }`:                         `{"tags":null} tags[1]`,
		`{ item { n } required {missing}}`: `null required.missing`,
	} {
		assert.Equal(t, []string{want}, newServer(t).run(t, query), query)
	}
}

func TestFieldsWithOneKeyAreMerged(t *testing.T) {
	got := newServer(t).run(t, `{ item { ... on Left { next { n } } ... on Right { next { __typename } } } }`)
	assert.Equal(t, []string{`{"item":{"next":{"n":2,"__typename":"Item"}}}`}, got)
}

func TestEachMutationCompletesBeforeTheNextStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		got := s.run(t, `mutation { a: add(n: 1) { blocking } b: add(n: 2) { missing } c: add(n: 3) { blocking } }`)
		assert.Equal(t, []string{`{"a":{"blocking":1},"b":null,"c":{"blocking":3}} b.missing`}, got)
		assert.Equal(t, []string{"add 1", "read 1", "add 2", "add 3", "read 3"}, s.log)

		s = newServer(t)
		assert.Equal(t, []string{`null broken`}, s.run(t, `mutation { broken { n } add(n: 1) { n } }`))
		assert.Empty(t, s.log, "a mutation ran although its result could not be returned")
	})
}

func TestSubscriptionEvents(t *testing.T) {
	for query, want := range map[string][]string{
		`subscription { a: items { n failing } }`: {`{"a":{"n":0,"failing":null}} a.failing`, `{"a":{"n":1,"failing":null}} a.failing`},
		`subscription { items { missing } }`:      {`null items.missing`, `null items.missing`},
	} {
		assert.Equal(t, want, newServer(t).run(t, query), query)
	}
}

func TestSlowFieldsWaitTogether(t *testing.T) {
	for query, seconds := range map[string]time.Duration{
		`{ items(n: 18) { slow } }`:            3, // Two in order, and then the others at once.
		`{ items(n: 49) { blocking } }`:        4, // One, and then sixteen at a time.
		`{ items(n: 3) { blocking } }`:         2,
		`{ item { a: blocking b: blocking } }`: 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			newServer(t).run(t, query)
			assert.Equal(t, seconds*time.Second, time.Since(began), query)
		})
	}
}

// The first element blocks, so the others run on goroutines of their own.
func TestConcurrentElementsFailAtTheirOwnPaths(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := newServer(t).run(t, `{ items(n: 3) { blocking panicking } }`)
		const item = `{"blocking":0,"panicking":null}`
		assert.ElementsMatch(t,
			[]string{`{"items":[` + item + "," + item + "," + item + `]}`, "items[0].panicking", "items[1].panicking", "items[2].panicking"},
			strings.Fields(got[0]))

		got = newServer(t).run(t, `{ items(n: 3) { blocking missing } }`)
		assert.ElementsMatch(t, []string{`{"items":null}`, "items[0].missing", "items[1].missing", "items[2].missing"}, strings.Fields(got[0]))
	})
}

func TestSkippedFieldsAreNotResolved(t *testing.T) {
	for query, want := range map[string]string{
		`{ item { failing @skip(if: true) n } }`:                       `{"item":{"n":1}}`,
		`{ item { ... @include(if: false) { missing } } }`:             `{"item":{}}`,
		`{ item { n @skip(if: true) n } }`:                             `{"item":{"n":1}}`,
		`mutation { broken @skip(if: true) @include(if: true) { n } }`: `{}`,
	} {
		assert.Equal(t, []string{want}, newServer(t).run(t, query), query)
	}
}

type depthKey struct{}

func TestFieldInterceptors(t *testing.T) {
	s := newServer(t)
	s.AroundFields(func(ctx context.Context, next graphql.Resolver) (any, error) {
		depth, _ := ctx.Value(depthKey{}).(int)
		switch fc := graphql.GetFieldContext(ctx); fc.Field.Alias {
		case "items":
			fc.Args["n"] = 1
		case "depth":
			return depth, nil
		case "raw":
			return graphql.MarshalInt(7), nil
		case "denied":
			return nil, errors.New("denied")
		case "doubled":
			n, err := next(ctx)
			return 2 * n.(int64), err
		}
		return next(context.WithValue(ctx, depthKey{}, depth+1))
	})
	got := s.run(t, `{ items(n: 5) { next { depth: n raw: n doubled: n denied: next { n } } depth: n } }`)
	assert.Equal(t, []string{`{"items":[{"next":{"depth":2,"raw":7,"doubled":2,"denied":null},"depth":1}]} items[0].next.denied`}, got)
	assert.Len(t, s.run(t, `subscription { a: items { n } }`), 2)
}

func TestRootFieldInterceptors(t *testing.T) {
	s := newServer(t)
	s.AroundRootFields(func(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
		switch graphql.GetRootFieldContext(ctx).Field.Alias {
		case "hidden":
			return graphql.Null
		case "bug":
			panic("a bug")
		}
		return next(ctx)
	})
	got := s.run(t, `{ hidden: item { n } bug: item { n } item { hidden: n } holes { missing } }`)
	assert.Equal(t, []string{`{"hidden":null,"bug":null,"item":{"hidden":1},"holes":[null,null]} bug holes[0].missing`}, got)
}

// This fails if gqlgen changes its pass-through middleware so that it is taken for an interceptor.
func TestFieldsAllocateNothingWithoutInterceptors(t *testing.T) {
	// The bubble's clock stands still, so no element counts as slow and gets a goroutine.
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.AroundResponses(func(ctx context.Context, next graphql.ResponseHandler) *graphql.Response { return next(ctx) })
		assert.Less(t, testing.AllocsPerRun(5, func() { s.run(t, `{ items(n: 10000) { n } }`) }), 5000.0)
	})
}

func TestALastFieldIsReadAfterItsSiblingsAndKeepsItsPlace(t *testing.T) {
	for query, want := range map[string]string{
		`{ item { blocking reads } }`:                 `{"item":{"blocking":1,"reads":1}}`,
		`{ item { reads next { blocking } } }`:        `{"item":{"reads":1,"next":{"blocking":2}}}`,
		`{ item { a: blocking reads b: blocking } }`:  `{"item":{"a":1,"reads":2,"b":1}}`,
		`{ item { a: blocking b: blocking reads } }`:  `{"item":{"a":1,"b":1,"reads":2}}`,
		`{ item { a: reads b: reads blocking n } }`:   `{"item":{"a":1,"b":1,"blocking":1,"n":1}}`,
		`{ item { n reads missing } required { n } }`: `{"item":null,"required":{"n":1}} item.missing`,
	} {
		synctest.Test(t, func(t *testing.T) { assert.Equal(t, []string{want}, newServer(t).run(t, query), query) })
	}
}
