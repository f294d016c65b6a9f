package async

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	backoff := NewBackoff(time.Second)
	for _, longest := range []time.Duration{200, 400, 800, 1000, 1000, 1000} {
		delay := backoff.Step()
		assert.LessOrEqual(t, delay, longest*time.Millisecond)
		assert.GreaterOrEqual(t, delay, longest*time.Millisecond*4/5)
	}
}

func TestStopWaitsForTheTask(t *testing.T) {
	slept := true
	task := Start(t.Context(), func(ctx context.Context) { slept = Sleep(ctx, time.Hour) })
	task.Stop()
	assert.False(t, slept)
	assert.NotPanics(t, (*Task)(nil).Stop)
}
