package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// question is a query whose answer the source can confirm.
type question interface {
	fmt.Stringer
	query() string
	// checker reads the source, and returns what judges a response's body.
	checker(ctx context.Context, src *source) (func(body []byte) error, error)
}

const pageRows = 100

var (
	indexedPage  = page{name: "default order", rows: pageRows}
	heaviestPage = page{name: "top by memory", rows: pageRows, heaviest: true}
	pages        = []page{
		indexedPage,
		heaviestPage,
		{name: "one namespace", rows: pageRows, namespace: sim.Namespace},
		{name: "a selective label", rows: pageRows, selector: sim.Selector},
	}
)

// measurePages compares the large fleet's gateway with those of small fleets, which run beside it.
func (s *suite) measurePages(ctx context.Context) (rows []row, err error) {
	large, err := s.largeFleet(ctx)
	if err != nil {
		return nil, err
	}
	small, err := s.startTestbed(ctx, sim.Options{Clusters: s.simClusters, Pods: s.small})
	if err != nil {
		return nil, err
	}
	defer small.stop()
	for _, p := range pages {
		times, err := s.compare(ctx, p, large, small)
		if err != nil {
			return rows, err
		}
		rows = append(rows, row{fmt.Sprintf("%s, %s", p, large.src), small.src.String(), times[0], times[1], "%.2f ms", atMost(2)})
	}
	few, err := s.startTestbed(ctx, sim.Options{Clusters: s.simClusters / 10, Pods: s.small})
	if err != nil {
		return rows, err
	}
	defer few.stop()
	for _, t := range []totals{{}, {byCluster: true}} {
		times, err := s.compare(ctx, t, large, small, few)
		if err != nil {
			return rows, err
		}
		what := fmt.Sprintf("%s, %s", t, large.src)
		rows = append(rows,
			row{what, small.src.String(), times[0], times[1], "%.2f ms", atMost(2)},
			row{what, few.src.String(), times[0], times[2], "%.2f ms", atMost(10)})
	}
	return rows, nil
}

// rounds is how often a query is timed: 300 times by default.
func (cfg config) rounds() int { return int(cfg.window / (150 * time.Millisecond)) }

// compare returns the median milliseconds that each testbed takes for a question.
func (cfg config) compare(ctx context.Context, q question, testbeds ...*testbed) ([]float64, error) {
	log.Printf("timing: %s", q)
	var asks []*ask
	for _, r := range testbeds {
		check, err := q.checker(ctx, r.src)
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", q, r.src, err)
		}
		asks = append(asks, r.ask(q.query(), check))
	}
	times, err := alternate(ctx, cfg.rounds(), asks...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", q, err)
	}
	return times, nil
}

// ask is a query to one gateway, for one goroutine to repeat.
type ask struct {
	testbed *testbed
	body    []byte
	check   func(body []byte) error
	// good is the last answer that passed the check, which the same bytes need not pass again.
	answer bytes.Buffer
	good   []byte
}

func (r *testbed) ask(query string, check func([]byte) error) *ask {
	return &ask{testbed: r, body: requestBody(query), check: check}
}

// run returns the time until the last byte of a right answer. Decoding it would add the same to both sides of a ratio.
func (a *ask) run(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	err := a.testbed.callInto(ctx, http.MethodPost, "/graphql", a.body, &a.answer)
	took := time.Since(started)
	if err == nil && (a.good == nil || !bytes.Equal(a.answer.Bytes(), a.good)) {
		err = a.check(a.answer.Bytes())
		if err == nil {
			a.good = bytes.Clone(a.answer.Bytes())
		}
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", a.testbed.src, err)
	}
	return took, nil
}

// longestAlternation cuts the rounds short, so that a slow query costs samples and not minutes.
const longestAlternation = 10 * time.Second

// alternate runs the asks in turn, so that noise falls on all alike, and returns each one's median milliseconds.
func alternate(ctx context.Context, rounds int, asks ...*ask) ([]float64, error) {
	times := make([][]time.Duration, len(asks))
	started := time.Now()
	for round := 0; round < rounds && (round < 5 || time.Since(started) < longestAlternation); round++ {
		for i, a := range asks {
			took, err := a.run(ctx)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]float64, len(asks))
	for i := range asks {
		medians[i] = percentile(times[i], 50)
	}
	return medians, nil
}
