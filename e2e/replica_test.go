package e2e_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

var transports = []h.Transport{h.Socket, h.OlderSocket, h.SSE}

// replica is a client that applies what it is sent: a change stream's payloads, or a live query's answers and patches.
type replica struct {
	stream h.Stream
	done   chan struct{}

	mu              sync.Mutex
	objects         map[string]gjson.Result
	answer, cursor  string
	resets, patches int
	err             error
}

// follow reads a stream in the background, going on from what r holds.
func (r *replica) follow(stream h.Stream) *replica {
	r.stream, r.done, r.err = stream, make(chan struct{}), nil
	go func() {
		defer close(r.done)
		for err := error(nil); err == nil; {
			var response gjson.Result
			response, err = stream.Read()
			r.mu.Lock()
			if err == nil {
				err = r.apply(response)
			}
			r.err = err
			r.mu.Unlock()
		}
	}()
	return r
}

func (r *replica) drop(t *testing.T) {
	t.Helper()
	r.check(t, func() {})
	r.stream.Drop()
	<-r.done
}

func (r *replica) apply(response gjson.Result) error {
	switch payload, patch := response.Get("data.*"), response.Get("extensions.patch"); {
	case response.Get("errors").Exists():
		return errors.New(response.Raw)
	case patch.Exists():
		operations, err := jsonpatch.DecodePatch([]byte(patch.Raw))
		if err != nil {
			return err
		}
		patched, err := operations.Apply([]byte(r.answer))
		r.answer, r.patches = string(patched), r.patches+1
		return err
	case payload.Get("changes").Exists():
		return r.applyChanges(payload)
	default:
		r.answer = response.Get("data").Raw
		return nil
	}
}

func (r *replica) applyChanges(payload gjson.Result) error {
	if payload.Get("reset").Bool() {
		r.objects, r.resets = nil, r.resets+1
	}
	if r.objects == nil {
		r.objects = map[string]gjson.Result{}
	}
	for _, change := range payload.Get("changes").Array() {
		id, kind := change.Get("id").Str, change.Get("type").Str
		if _, held := r.objects[id]; held == (kind == "ADDED") {
			return fmt.Errorf("held is %t, but got %s", held, change.Raw)
		}
		if r.objects[id] = change.Get("object"); kind == "DELETED" || kind == "LEFT" {
			delete(r.objects, id)
		}
	}
	r.cursor = payload.Get("cursor").Str
	return nil
}

// check runs assertions on a replica whose stream must be sound.
func (r *replica) check(t h.T, assertions func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	require.NoError(t, r.err)
	assertions()
}

// await waits until the objects' values at a path are these, in any order.
func (r *replica) await(t *testing.T, path string, want ...string) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		r.check(t, func() {
			require.NotEmpty(t, r.cursor)
			assert.ElementsMatch(t, want, valuesAt(slices.Collect(maps.Values(r.objects)), path))
		})
	})
}

func valuesAt(objects []gjson.Result, path string) []string {
	values := []string{}
	for _, object := range objects {
		values = append(values, object.Get(path).String())
	}
	return values
}

// awaitStall waits until the gateway has all but stopped allocating.
func awaitStall(t *testing.T, g *h.Gateway) {
	t.Helper()
	h.Eventually(t, func(t h.T) {
		before := g.Metric(t, "go_memstats_alloc_bytes_total")
		time.Sleep(time.Second)
		assert.Less(t, g.Metric(t, "go_memstats_alloc_bytes_total")-before, float64(2<<20))
	})
}
