package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

const (
	longestVisit = 20 * time.Second
	// silence is how long a vanished SSE client's connection lingers. The protocol has no ping, so until
	// its buffers fill the gateway cannot tell it from a quiet reader.
	silence    = 45 * time.Second
	queryPause = 200 * time.Millisecond
)

// Each of these operations takes the variable $filter.
var (
	streamed = []string{
		`subscription ($filter: Filter) { pods(filter: $filter) { reset changes { type id object { name statusText restarts } } } }`,
		`subscription ($filter: Filter) { pods(filter: $filter) { changes { type id object { node { name } usage { memory { used } } } } } }`,
		`subscription ($filter: Filter) { workloads(filter: $filter) { changes { type id object { name health pods { totalCount } } } } }`,
		`query ($filter: Filter) @live { pods(filter: $filter, first: 10, order: {by: MEMORY_USED, descending: true}) {
			items { name workload { name } usage { memory { used } } } } }`,
		`query ($filter: Filter) @live(patch: true) { pods(filter: $filter, first: 20) { totalCount coverage { complete } items { name readyText } } }`,
	}
	asked = []string{
		`query ($filter: Filter) { pods(filter: $filter, first: 100) { items { name workload { name } node { name } usage { cpu { used } } } } }`,
		`query ($filter: Filter) { pods(filter: $filter, first: 10, order: {by: RESTARTS, descending: true}) { items { yaml } } }`,
		`query ($filter: Filter) { pods(filter: $filter) { groupBy(by: CLUSTER) { value totalCount usage { memory { used requests } } } } }`,
		`query ($filter: Filter) { workloads(filter: $filter, first: 20) { items { usage { history(range: "5m") { memory { peak } } } } } }`,
	}
)

// draw returns one of the operations. Half have variables that no other has had, so that whatever
// the gateway keeps for an operation shows as growth unless it lets go. The rest can share their runs.
func (r *run) draw(from []string) operation {
	filter := map[string]any{"labelSelector": sim.Selector}
	if rand.N(2) == 0 {
		filter = map[string]any{
			"clusters": []string{sim.Name(rand.N(r.clusters))}, "namespaces": []string{sim.Namespace},
			"labelSelector": fmt.Sprintf("app!=absent-%x", rand.Uint64()),
		}
	}
	return operation{Query: from[rand.N(len(from))], Variables: map[string]any{"filter": filter}}
}

func (r *run) ask(ctx context.Context) error {
	op := r.draw(asked)
	if _, err := r.gateway.query(ctx, op); err != nil {
		return fmt.Errorf("%s: %w", op.Query, err)
	}
	r.report.queries.Add(1)
	sleep(ctx, queryPause)
	return nil
}

// visit is one subscriber's stay. One in eight vanishes, and the others leave properly or hang up.
func (r *run) visit(ctx context.Context) error {
	op, over := r.draw(streamed), []transport{overSocket, overSSE}[rand.N(2)]
	ctx, cancel := context.WithCancel(ctx)
	s, err := r.gateway.open(ctx, over, op)
	if err != nil {
		cancel()
		return fmt.Errorf("%s over %s: %w", op.Query, over, err)
	}
	hangUp := func() {
		s.drop()
		cancel()
	}
	stay := rand.N(min(longestVisit, r.duration/6))
	_, err = s.next()
	switch {
	case err != nil:
		hangUp()
	case r.report.visits.Add(1)%8 == 0:
		r.vanish(s, over, hangUp)
		sleep(ctx, stay)
	default:
		err = r.read(s, stay)
		hangUp()
	}
	if err != nil {
		return fmt.Errorf("%s over %s: %w", op.Query, over, err)
	}
	return nil
}

// read takes responses for a while, and then ends the stream.
func (r *run) read(s *stream, stay time.Duration) error {
	end := time.AfterFunc(stay, []func(){s.leave, s.drop}[rand.N(2)])
	for {
		if _, err := s.next(); err != nil {
			if end.Stop() {
				return err
			}
			return nil
		}
		r.report.responses.Add(1)
	}
}

// vanish leaves a connection open, with nobody to read it or to answer pings.
func (r *run) vanish(s *stream, over transport, hangUp func()) {
	r.report.vanished.Add(1)
	if over == overSSE {
		time.AfterFunc(silence, hangUp)
		return
	}
	r.vanished.Lock()
	defer r.vanished.Unlock()
	r.vanished.streams = append(r.vanished.streams, s)
}
