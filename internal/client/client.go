package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const (
	mediaJSON   = "application/json"
	mediaEvents = "text/event-stream"
)

// Client sends operations to one gateway.
type Client struct {
	// URL is the GraphQL endpoint's.
	URL       string
	Transport http.RoundTripper
	// Token returns the bearer token, or nothing. It is asked for each request, so that a renewed one is used.
	Token func() (string, error)
}

func (c *Client) post(ctx context.Context, r *Request, accept string) (*http.Response, error) {
	body, err := json.Marshal(r.body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", mediaJSON)
	request.Header.Set("Accept", accept)
	request.Close = accept == mediaEvents // Or HTTP/2 would open the next stream on a connection that has gone silent.
	token, err := c.Token()
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// A redirect would turn the POST into a GET, or take the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return (&http.Client{Transport: c.Transport, CheckRedirect: stay}).Do(request)
}

// Do runs a query or a mutation. A refusal by the gateway is an answer, and not an error.
func (c *Client) Do(ctx context.Context, r *Request) (*Answer, error) {
	response, err := c.post(ctx, r, mediaJSON)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return readWhole(r, response)
}

func readWhole(r *Request, response *http.Response) (*Answer, error) {
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	}
	if answer, ok := r.read(text); ok {
		return answer, nil
	}
	status := response.Status
	if to, err := response.Location(); err == nil {
		status += " to " + to.Redacted()
	}
	return nil, fmt.Errorf("%s answers %s, which is no GraphQL response", response.Request.URL.Redacted(), status)
}
