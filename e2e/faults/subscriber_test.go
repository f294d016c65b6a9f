package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

// subscriber holds the pods that a change stream or a live query has sent it.
type subscriber struct {
	stream h.Stream
	done   chan struct{}

	mu     sync.Mutex
	pods   map[string]gjson.Result
	cursor string
	err    error
}

// follow reads a stream in the background, going on from what the subscriber holds.
func (s *subscriber) follow(stream h.Stream) {
	s.stream, s.done, s.err = stream, make(chan struct{}), nil
	go func() {
		defer close(s.done)
		for err := error(nil); err == nil; {
			var response gjson.Result
			response, err = stream.Read()
			s.mu.Lock()
			if err == nil {
				err = s.apply(response)
			}
			s.err = err
			s.mu.Unlock()
		}
	}()
}

func (s *subscriber) apply(response gjson.Result) error {
	if response.Get("errors").Exists() {
		return errors.New(response.Raw)
	}
	payload := response.Get("data.pods")
	if s.pods == nil || payload.Get("reset").Bool() || payload.Get("items").Exists() {
		s.pods = map[string]gjson.Result{}
	}
	for _, pod := range payload.Get("items").Array() {
		s.pods[pod.Get("uid").Str] = pod
	}
	for _, change := range payload.Get("changes").Array() {
		id, kind := change.Get("id").Str, change.Get("type").Str
		if _, held := s.pods[id]; held == (kind == "ADDED") {
			return fmt.Errorf("held is %t, but got %s", held, change.Raw)
		}
		s.pods[id] = change.Get("object")
		if kind == "DELETED" || kind == "LEFT" {
			delete(s.pods, id)
		}
	}
	s.cursor = payload.Get("cursor").Str
	return nil
}

// state describes the pods of a subscriber whose stream must be open and sound.
func (s *subscriber) state(t h.T) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	require.NoError(t, s.err)
	return describe(slices.Collect(maps.Values(s.pods)))
}

// drop closes a stream that must have been sound until now.
func (s *subscriber) drop(t *testing.T) {
	t.Helper()
	s.state(t)
	s.stream.Drop()
	<-s.done
}
