package admission

import (
	"io"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/memory"
)

func TestASharedResponseCountsOnce(t *testing.T) {
	budget := memory.NewBudget(64 << 20)
	a := NewController(Limits{}, budget, false).Open("")
	defer a.Close()
	data := make([]byte, 1<<20)
	var releases []func()
	for range 100 {
		release, err := (&Stream{account: a}).holdResponse(&graphql.Response{Data: data})
		require.NoError(t, err)
		releases = append(releases, release)
	}
	assert.EqualValues(t, len(data), budget.Usage().Streams)
	for _, release := range releases {
		release()
	}
	assert.Zero(t, budget.Usage().Streams)
}

func TestAnUnfinishedMessageHoldsOnlyItsBuffers(t *testing.T) {
	budget := memory.NewBudget(64 << 20)
	lease := budget.NewLease()
	defer lease.Release()
	text := strings.Repeat("{", 50_000)
	message := NewController(Limits{}, budget, false).MessageReader(t.Context(), strings.NewReader(text), lease)
	_, err := io.ReadFull(message, make([]byte, len(text)))
	require.NoError(t, err)
	assert.EqualValues(t, bufferFactor*len(text), budget.Usage().Operations)
	_, err = io.ReadAll(message)
	require.NoError(t, err)
	assert.Equal(t, JSONMemory([]byte(text)), budget.Usage().Operations)
}
