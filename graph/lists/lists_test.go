package lists

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
)

type marshal = func(context.Context, int, int64, bool, func(context.Context, int) graphql.Marshaler) graphql.Array

func nested(t *testing.T, with marshal) (text string, failures []string) {
	ctx := graphql.WithResponseContext(t.Context(), graphql.DefaultErrorPresenter, func(context.Context, any) error { return errors.New("panicked") })
	var out bytes.Buffer
	with(ctx, 40, 0, false, func(ctx context.Context, i int) graphql.Marshaler {
		inner := with(ctx, i, 0, false, func(ctx context.Context, j int) graphql.Marshaler {
			switch (i + j) % 13 {
			case 1:
				time.Sleep(time.Millisecond)
			case 2:
				graphql.AddErrorf(ctx, "failed")
				return graphql.Null
			case 3:
				panic("broken")
			}
			return graphql.MarshalInt(100*i + j)
		})
		if i%2 == 0 && slices.Contains(inner, graphql.Marshaler(graphql.Null)) {
			return graphql.Null
		}
		return inner
	}).MarshalGQL(&out)
	for _, err := range graphql.GetErrors(ctx) {
		failures = append(failures, err.Error())
	}
	return out.String(), failures
}

func TestAnswersAreGqlgensOwn(t *testing.T) {
	want, wantFailures := nested(t, graphql.MarshalSliceConcurrently)
	got, failures := nested(t, Marshal)
	assert.Equal(t, want, got)
	assert.NotEmpty(t, failures)
	assert.ElementsMatch(t, wantFailures, failures)
}

func TestElementsThatWaitDoSoTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		Marshal(t.Context(), 1+3*(maxListHelpers+1), 0, false, func(context.Context, int) graphql.Marshaler {
			time.Sleep(time.Second)
			return graphql.True
		})
		assert.Equal(t, 4*time.Second, time.Since(began))
	})
}
