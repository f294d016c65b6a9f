package fleet

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/client-go/transport"
)

const (
	// maxRetryAfter bounds how long one Retry-After header holds requests back.
	maxRetryAfter = 5 * time.Minute
	// maxRefusalSize is far above the size of a Status.
	maxRefusalSize = 64 << 10
)

// throttle honours Retry-After for all of a connection's reads. Until the time is up, it answers
// the same requests with the server's own refusal, so no retry loop has to know of the header.
type throttle struct {
	next http.RoundTripper

	mu sync.Mutex
	// refusals holds the latest for each.
	refusals map[target]refusal
}

// target is what a refusal applies to. A server whose watch cache cannot start refuses
// a kind's watches, but still answers its lists, or says what is wrong with them.
type target struct {
	path  string
	watch bool
}

// refusal is a response that stands until a time.
type refusal struct {
	until    time.Time
	response http.Response
	body     []byte
}

func (r refusal) answer(request *http.Request) *http.Response {
	r.response.Request, r.response.Body = request, io.NopCloser(bytes.NewReader(r.body))
	return &r.response
}

// RoundTrip implements [http.RoundTripper].
func (t *throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	// The server throttles each user apart, so a caller's refusal says nothing of the gateway or of others.
	if request.Method != http.MethodGet || request.Header.Get(transport.ImpersonateUserHeader) != "" {
		return t.next.RoundTrip(request)
	}
	to := target{request.URL.Path, request.URL.Query().Has("watch")}
	t.mu.Lock()
	standing := t.refusals[to]
	t.mu.Unlock()
	if time.Now().Before(standing.until) {
		return standing.answer(request), nil
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusalSize))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	standing = refusal{now.Add(min(retryAfter(response.Header), maxRetryAfter)), *response, body}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.refusals, func(_ target, r refusal) bool { return r.until.Before(now) })
	t.refusals[to] = standing
	return standing.answer(request), nil
}

// retryAfter reads the header in either of its forms: seconds, or a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}
