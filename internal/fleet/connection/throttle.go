package connection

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
	// maxRetryAfter limits how long one Retry-After header holds requests back.
	maxRetryAfter = 5 * time.Minute
	// maxRejectionBytes is far above the size of a Status.
	maxRejectionBytes = 64 << 10
)

// throttle honours Retry-After for all of a connection's reads. Until the time is up, it replays
// the server's 429 or 503 to the same requests, so no retry loop has to know about the header.
type throttle struct {
	next http.RoundTripper

	mu         sync.Mutex
	rejections map[throttleKey]rejection
}

// throttleKey separates watches from lists, because a server whose watch cache cannot
// start rejects a kind's watches but still answers its lists.
type throttleKey struct {
	path  string
	watch bool
}

// rejection is a response to replay until a deadline.
type rejection struct {
	until    time.Time
	response http.Response
	body     []byte
}

func (r rejection) replay(request *http.Request) *http.Response {
	r.response.Request, r.response.Body = request, io.NopCloser(bytes.NewReader(r.body))
	return &r.response
}

// RoundTrip implements [http.RoundTripper].
func (t *throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	// The server throttles each user separately, so an impersonated request says nothing about the others.
	if request.Method != http.MethodGet || request.Header.Get(transport.ImpersonateUserHeader) != "" {
		return t.next.RoundTrip(request)
	}
	key := throttleKey{request.URL.Path, request.URL.Query().Has("watch")}
	t.mu.Lock()
	latest := t.rejections[key]
	t.mu.Unlock()
	if time.Now().Before(latest.until) {
		return latest.replay(request), nil
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRejectionBytes))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	latest = rejection{now.Add(min(retryAfter(response.Header), maxRetryAfter)), *response, body}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.rejections, func(_ throttleKey, r rejection) bool { return r.until.Before(now) })
	t.rejections[key] = latest
	return latest.replay(request), nil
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
