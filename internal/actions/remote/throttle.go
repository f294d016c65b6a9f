package remote

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/internal/async"
)

const (
	// maxRetries is how often a throttled request is sent again, as in client-go.
	maxRetries = 10
	// maxThrottleWait bounds the waiting of a request whose context has no deadline.
	maxThrottleWait = 30 * time.Second
)

// RetryAfter returns how long a 429 asks a client to wait, which is at least a second. For any other outcome it is zero.
func RetryAfter(err error) time.Duration {
	if !apierrors.IsTooManyRequests(err) {
		return 0
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(max(seconds, 1)) * time.Second
}

// RetryThrottled repeats a request that fails with 429, after the delay that the server asks for. It returns
// that error at once if the wait would leave no time to respond.
//
// client-go's own retries are turned off, since they also repeat a write after a 5xx, when it may have been made.
func RetryThrottled[T any](ctx context.Context, request func() (T, error)) (T, error) {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(maxThrottleWait)
	}
	for retries := 0; ; retries++ {
		result, err := request()
		delay := RetryAfter(err)
		if delay == 0 || retries == maxRetries || delay > time.Until(deadline)*4/5 || !async.Sleep(ctx, delay) {
			return result, err
		}
	}
}
