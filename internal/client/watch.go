package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// The pause before a stream is opened again doubles from the first to the last.
	firstPause, lastPause = 250 * time.Millisecond, 8 * time.Second
	// maxSilence is three of the gateway's pings.
	maxSilence = 45 * time.Second
)

var errSilent = fmt.Errorf("the gateway has been silent for %s", maxSilence)

// interruption is why a stream ended, where trying again may help.
type interruption struct{ error }

// Watch calls show for each payload until the stream completes, show fails or ctx ends.
// Once it has been open, a stream that breaks, falls silent or outlives its token is started again, after a call of broke.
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	if !again {
		silence.Stop() // The caller bounds the first try.
	}
	response, err := c.post(ctx, r, mediaEvents)
	silence.Stop()
	if err != nil {
		return interruption{err}
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case strings.HasPrefix(response.Header.Get("Content-Type"), mediaEvents):
		opened()
		return showEvents(r, timedReader{response.Body, silence}, show)
	case again && (status >= http.StatusInternalServerError || status == http.StatusTooManyRequests):
		return interruption{errors.New(response.Status)}
	}
	answer, err := readWhole(r, response)
	if err != nil {
		return err
	}
	return show(answer)
}

// timedReader runs a timer only while it waits, so that a slow consumer does not pass for a silent gateway.
type timedReader struct {
	from    io.Reader
	silence *time.Timer
}

func (r timedReader) Read(into []byte) (int, error) {
	r.silence.Reset(maxSilence)
	defer r.silence.Stop()
	return r.from.Read(into)
}

func showEvents(r *Request, body io.Reader, show func(*Answer) error) error {
	var shown bool
	return readEvents(body, func(data []byte) error {
		answer, ok := r.read(data)
		switch {
		case !ok:
			return errors.New("the stream holds something that is no GraphQL response")
		case answer.unavailable && shown:
			return interruption{errors.New(answer.Notes[0])}
		}
		shown = true
		return show(answer)
	})
}

// readEvents passes on the data of each "next" event, and returns nil at "complete".
func readEvents(body io.Reader, next func(data []byte) error) error {
	// A comment just before the end says why the gateway broke the stream off.
	var event, comment string
	var data []byte
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && comment != "" {
			return interruption{errors.New(comment)}
		}
		if err != nil {
			return interruption{fmt.Errorf("the stream broke off: %w", err)}
		}
		line = bytes.TrimRight(line, "\r\n")
		switch name, value, _ := bytes.Cut(line, []byte(":")); {
		case string(name) == "event":
			event, comment = string(bytes.TrimSpace(value)), ""
		case string(name) == "data":
			data = append(append(data, value...), '\n')
		case len(line) > 0 && len(name) == 0:
			comment = string(bytes.TrimSpace(value))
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
