package remote

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestRetryThrottled(t *testing.T) {
	throttled := func(seconds int) error { return apierrors.NewTooManyRequests("slow down", seconds) }
	for name, test := range map[string]struct {
		answer   error
		failures int
		requests int
		waited   time.Duration
	}{
		"waits as long as it is asked to":      {throttled(10), 2, 3, 20 * time.Second},
		"waits a second without Retry-After":   {throttled(0), 1, 2, time.Second},
		"gives up before the deadline":         {throttled(10), 100, 3, 20 * time.Second},
		"does not begin a wait that is futile": {throttled(60), 100, 1, 0},
		"gives up after ten retries":           {throttled(1), 100, 11, 10 * time.Second},
		"does not repeat after a 504":          {apierrors.NewTimeoutError("late", 1), 100, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				start, sent := time.Now(), 0
				requests, err := RetryThrottled(ctx, func() (int, error) {
					sent++
					if sent <= test.failures {
						return sent, test.answer
					}
					return sent, nil
				})
				assert.Equal(t, test.requests, requests)
				assert.Equal(t, test.waited, time.Since(start))
				assert.Equal(t, test.requests <= test.failures, err != nil)
			})
		})
	}
}
