package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryDurationFlagTakesDays(t *testing.T) {
	checked := 0
	for _, cmd := range newRootCommand().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.EqualFold(flag.Value.Type(), "duration") {
				return
			}
			checked++
			assert.NoError(t, flag.Value.Set("2d"), "%s --%s: declare it with durationVar", cmd.Name(), flag.Name)
			assert.Equal(t, "48h0m0s", flag.Value.String(), "%s --%s", cmd.Name(), flag.Name)
		})
	}
	assert.GreaterOrEqual(t, checked, 5)
}

func TestFileAndVariablesTakeDays(t *testing.T) {
	got, err := load(t, "history: 7d", map[string]string{"FLEETGRAPH_MAX_TIME": "1d1h"})
	require.NoError(t, err)
	assert.Equal(t, 168*time.Hour, got.history)
	assert.Equal(t, 25*time.Hour, got.limits.Time)
}
