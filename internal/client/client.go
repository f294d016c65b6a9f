package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	mediaJSON   = "application/json"
	mediaEvents = "text/event-stream"

	// The pause before a stream is opened again doubles from the first to the last.
	firstPause, lastPause = 250 * time.Millisecond, 8 * time.Second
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

// interruption is why a stream ended, where trying again may help.
type interruption struct{ error }

// Watch calls show for each payload until the stream completes, show fails or ctx ends.
// Once it has been open, a stream that breaks is started again, after a call of broke.
func (c *Client) Watch(ctx context.Context, r *Request, show func(*Answer) error, broke func(error)) error {
	opened, pause := false, firstPause
	for {
		err := c.stream(ctx, r, opened, show, func() { opened, pause = true, firstPause })
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, again := errors.AsType[interruption](err); !again || !opened {
			return err
		}
		broke(err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, lastPause)
		}
	}
}

func (c *Client) stream(ctx context.Context, r *Request, again bool, show func(*Answer) error, opened func()) error {
	response, err := c.post(ctx, r, mediaEvents)
	if err != nil {
		return interruption{err}
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case strings.HasPrefix(response.Header.Get("Content-Type"), mediaEvents):
		opened()
		return readEvents(response.Body, func(data []byte) error {
			if answer, ok := r.read(data); ok {
				return show(answer)
			}
			return errors.New("the stream holds something that is no GraphQL response")
		})
	case again && (status >= http.StatusInternalServerError || status == http.StatusTooManyRequests):
		return interruption{errors.New(response.Status)}
	}
	answer, err := readWhole(r, response)
	if err != nil {
		return err
	}
	return show(answer)
}

// readEvents passes on the data of each "next" event, and returns nil at "complete".
func readEvents(body io.Reader, next func(data []byte) error) error {
	var event string
	var data []byte
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return interruption{fmt.Errorf("the stream broke off: %w", err)}
		}
		line = bytes.TrimRight(line, "\r\n")
		switch name, value, _ := bytes.Cut(line, []byte(":")); {
		case string(name) == "event":
			event = string(bytes.TrimSpace(value))
		case string(name) == "data":
			data = append(append(data, value...), '\n')
		case len(line) > 0:
		case event == "complete":
			return nil
		case event == "next":
			if err := next(data); err != nil {
				return err
			}
			fallthrough
		default:
			event, data = "", nil
		}
	}
}
