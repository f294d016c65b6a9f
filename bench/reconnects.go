package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// allPods follows every pod. Each alias makes a document of its own.
func allPods(alias int) string {
	return fmt.Sprintf(`subscription($since: String) { pods(since: $since) { reset synced cursor
		changes { type id object { name%d: name statusText readyText restarts node { name } workload { name } } } } }`, alias)
}

// reconnects is a gateway on a changing fleet, with one subscriber who stays throughout.
type reconnects struct {
	*testbed
	pods   int
	steady steadySubscriber
}

// stormCost is what it took until a client pool that came at once had synced.
type stormCost struct {
	cpuSeconds, allocatedMB float64
	// silence is the longest that the steady subscriber got nothing.
	silence time.Duration
	resets  int
}

func (s *suite) measureReconnects(ctx context.Context) (rows []row, err error) {
	r, err := s.startTestbed(ctx, sim.Options{Clusters: s.simClusters / 10, Pods: s.small})
	if err != nil {
		return nil, err
	}
	defer r.stop()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	rc := &reconnects{testbed: r, pods: s.small}
	churn, clientPool, documents := 0.03*float64(s.small), 3*s.subscribers/50, max(2, s.subscribers/50)
	if _, err := r.src.setChurn(ctx, churn); err != nil {
		return nil, err
	}
	if err := rc.steady.start(ctx, rc); err != nil {
		return nil, err
	}
	shortAway, longAway := s.window*2/9, s.window*5/9
	began := time.Now()
	if err := sleep(ctx, longAway); err != nil {
		return nil, err
	}
	quiet := rc.steady.silence(began)
	silenceRow := func(who string, cost stormCost) row {
		return row{"Longest silence for a steady subscriber, while " + who, "nobody joins",
			cost.silence.Seconds() * 1000, quiet.Seconds() * 1000, "%.0f ms", within(1000)}
	}

	log.Print("starting over")
	fresh, err := rc.passingStorm(ctx, clientPool, "")
	if err != nil {
		return nil, err
	}
	rows = append(rows, silenceRow(fmt.Sprintf("%d start over", clientPool), fresh))
	for _, away := range []time.Duration{shortAway, longAway} {
		log.Printf("resuming after %v", away)
		cost, err := rc.passingStorm(ctx, clientPool, rc.steady.cursorAt(time.Now().Add(-away)))
		if err != nil {
			return rows, err
		}
		who := fmt.Sprintf("%d resume after %s changes", clientPool, thousands(int(churn*away.Seconds())))
		all := fmt.Sprintf("%s of %s pods (%d are reset)", who, thousands(s.small), cost.resets)
		rows = append(rows, silenceRow(who, cost),
			row{"Processor time, " + all, "starting over", cost.cpuSeconds, fresh.cpuSeconds, "%.2f s", grows(1)},
			row{"Memory allocated, " + all, "starting over", cost.allocatedMB, fresh.allocatedMB, "%.0f MB", grows(1)})
	}

	log.Print("joining with different documents")
	before, err := r.liveHeap(ctx)
	if err != nil {
		return rows, err
	}
	cost, err := rc.storm(ctx, documents, func(i int) string { return allPods(i + 1) }, "")
	if err != nil {
		return rows, err
	}
	who := fmt.Sprintf("%d join with different documents", documents)
	after, err := r.liveHeap(ctx)
	return append(rows, silenceRow(who, cost),
		row{"Live heap, once " + who, "before", after / 1e6, before / 1e6, "%.0f MB", nil}), errors.Join(err, rc.steady.err())
}

// passingStorm is a storm with the steady subscriber's document, whose client pool leaves afterwards.
func (rc *reconnects) passingStorm(ctx context.Context, n int, cursor string) (stormCost, error) {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	return rc.storm(ctx, n, func(int) string { return allPods(0) }, cursor)
}

// storm subscribes n times at once, and returns when all have synced. They stay until ctx ends.
func (rc *reconnects) storm(ctx context.Context, n int, document func(int) string, cursor string) (cost stormCost, err error) {
	const allocated = "go_memstats_alloc_bytes_total"
	cpuBefore, cpuErr := rc.cpuSeconds(ctx)
	bytesBefore, bytesErr := rc.metric(ctx, allocated)
	if err := errors.Join(cpuErr, bytesErr); err != nil {
		return cost, err
	}
	began := time.Now()
	var (
		clientPool errgroup.Group
		resets     atomic.Int64
	)
	for i := range n {
		clientPool.Go(func() error {
			events, reset, err := rc.join(ctx, document(i), cursor)
			if err != nil {
				return err
			}
			if reset {
				resets.Add(1)
			}
			go func() { _ = events.each(func([]byte) {}) }() // It ends with ctx.
			return nil
		})
	}
	if err := clientPool.Wait(); err != nil {
		return cost, err
	}
	silence := rc.steady.silence(began)
	cpuAfter, cpuErr := rc.cpuSeconds(ctx)
	bytesAfter, bytesErr := rc.metric(ctx, allocated)
	return stormCost{cpuAfter - cpuBefore, (bytesAfter - bytesBefore) / 1e6, silence, int(resets.Load())},
		errors.Join(cpuErr, bytesErr, rc.steady.err())
}

// join subscribes, and reads up to the payload whose cursor can be resumed. A snapshot must hold every pod.
func (rc *reconnects) join(ctx context.Context, document, cursor string) (_ *eventStream, reset bool, err error) {
	events, err := rc.subscribe(ctx, document, cursor)
	if err != nil {
		return nil, false, err
	}
	added := 0
	for {
		data, err := events.next()
		if err != nil {
			return nil, false, err
		}
		reset = reset || gjson.GetBytes(data, "data.pods.reset").Bool()
		added += bytes.Count(data, []byte(`"type":"ADDED"`))
		if len(gjson.GetBytes(data, "data.pods.cursor").Str) > partialCursorLength {
			break
		}
	}
	// A pod that is being replaced is missing for a moment.
	if reset && (added > rc.pods || added < rc.pods*95/100) {
		return nil, false, fmt.Errorf("a snapshot has %d pods, not %d", added, rc.pods)
	}
	return events, reset, nil
}

// partialCursorLength is that of the cursor of a payload which more follow: it has no position.
const partialCursorLength = 18

// eventStream is a subscription over server-sent events, which cost a client less to read than a websocket's frames.
type eventStream struct {
	lines *bufio.Scanner
	// good tells a payload from an error.
	good func(payload []byte) bool
}

// subscribe starts a subscription to pods that lasts until ctx ends. The cursor may be empty.
func (e endpoint) subscribe(ctx context.Context, document, cursor string) (*eventStream, error) {
	variables := map[string]string{}
	if cursor != "" {
		variables["since"] = cursor
	}
	text, _ := json.Marshal(variables) // Strings always encode.
	return e.stream(ctx, document, text, func(payload []byte) bool { return gjson.GetBytes(payload, "data.pods.synced").Exists() })
}

// stream starts an operation that lasts until ctx ends.
func (e endpoint) stream(ctx context.Context, document string, variables json.RawMessage, good func(payload []byte) bool) (*eventStream, error) {
	body, err := json.Marshal(map[string]any{"query": document, "variables": variables})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+"/graphql", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("a subscription gets %s", response.Status)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 64<<20)
	return &eventStream{lines, good}, nil
}

// next returns the next payload, which is good until the next call.
func (s *eventStream) next() ([]byte, error) {
	for s.lines.Scan() {
		data, isData := bytes.CutPrefix(s.lines.Bytes(), []byte("data: "))
		switch {
		case !isData:
		case s.good(data):
			return data, nil
		default:
			return nil, fmt.Errorf("the gateway sent %.300s", data)
		}
	}
	return nil, errors.Join(errors.New("a subscription ended"), s.lines.Err())
}

// each visits the payloads until the stream ends, and returns why it did.
func (s *eventStream) each(visit func(payload []byte)) error {
	for {
		data, err := s.next()
		if err != nil {
			return err
		}
		visit(data)
	}
}

// steadySubscriber notes when each payload came.
type steadySubscriber struct {
	mu       sync.Mutex
	payloads []receivedPayload
	failure  error
}

type receivedPayload struct {
	at     time.Time
	cursor string
}

func (s *steadySubscriber) start(ctx context.Context, rc *reconnects) error {
	events, _, err := rc.join(ctx, allPods(0), "")
	if err != nil {
		return err
	}
	go func() {
		err := events.each(func(data []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.payloads = append(s.payloads, receivedPayload{time.Now(), gjson.GetBytes(data, "data.pods.cursor").String()})
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failure = err
	}()
	return nil
}

func (s *steadySubscriber) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// silence returns the longest time without a payload, from a moment until now.
func (s *steadySubscriber) silence(since time.Time) (longest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.payloads {
		if p.at.After(since) {
			longest, since = max(longest, p.at.Sub(since)), p.at
		}
	}
	return max(longest, time.Since(since))
}

// cursorAt returns the first cursor that can be resumed from a moment on, or else the last before it.
func (s *steadySubscriber) cursorAt(at time.Time) (cursor string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.payloads {
		if len(p.cursor) <= partialCursorLength {
			continue
		}
		cursor = p.cursor
		if p.at.After(at) {
			break
		}
	}
	return cursor
}
