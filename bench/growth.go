package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// noise is how far a measured growth may exceed what the job needs.
const noise = 1.25

// grows is the target of a job that itself grows so many times.
func grows(times float64) *target {
	t := atMost(times * noise)
	t.text = fmt.Sprintf("%s; the job needs %g×", t.text, times)
	return t
}

// measureGrowth makes one thing at a time ten times its usual size.
func (s *suite) measureGrowth(ctx context.Context) (rows []row, err error) {
	usual, err := s.startTestbed(ctx, sim.Options{Clusters: s.simClusters / 10, Pods: s.small})
	if err != nil {
		return nil, err
	}
	defer usual.stop()
	for _, step := range []func(context.Context, *testbed) ([]row, error){s.moreClusters, s.morePods, s.largerQueries, s.moreSubscribers} {
		more, err := step(ctx, usual)
		rows = append(rows, more...)
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// moreClusters adds clusters of the usual size. Any of them may hold the heaviest pod, so a page must look at each.
func (s *suite) moreClusters(ctx context.Context, usual *testbed) ([]row, error) {
	return s.largerFleet(ctx, usual, "Clusters", s.medium(), 10)
}

func (s *suite) morePods(ctx context.Context, usual *testbed) ([]row, error) {
	return s.largerFleet(ctx, usual, "Pods", sim.Options{Clusters: s.simClusters / 10, Pods: 10 * s.small}, 1)
}

func (s *suite) largerFleet(ctx context.Context, usual *testbed, what string, options sim.Options, pageNeeds float64) ([]row, error) {
	larger, err := s.startTestbed(ctx, options)
	if err != nil {
		return nil, err
	}
	defer larger.stop()
	testbeds := []*testbed{larger, usual}
	var heaps [2]float64
	for i, r := range testbeds {
		heaps[i], err = s.fleetHeap(ctx, r)
		if err != nil {
			return nil, err
		}
	}
	times, err := s.compare(ctx, heaviestPage, testbeds...)
	if err != nil {
		return nil, err
	}
	name := func(figure string) string { return fmt.Sprintf("%s: %s, %s", what, figure, larger.src) }
	against := usual.src.String()
	return []row{
		{name("first sync"), against, (larger.sync - larger.startup).Seconds(), (usual.sync - usual.startup).Seconds(), "%.2f s", grows(10)},
		{name("heap"), against, heaps[0] / 1e6, heaps[1] / 1e6, "%.1f MB", grows(10)},
		{name("the top page by memory"), against, times[0], times[1], "%.2f ms", grows(pageNeeds)},
	}, nil
}

// largerQueries asks for ten times the rows, and for ten times the lists.
func (s *suite) largerQueries(ctx context.Context, usual *testbed) (rows []row, err error) {
	log.Print("measuring larger queries")
	long := min(longPage, s.small)
	for _, sizes := range [][2]querySize{{{1, long}, {1, long / 10}}, {{100, 10}, {10, 10}}} {
		var asks []*ask
		for _, size := range sizes {
			a, err := size.ask(ctx, usual)
			if err != nil {
				return rows, err
			}
			asks = append(asks, a)
		}
		times, err := alternate(ctx, s.rounds(), asks...)
		if err != nil {
			return rows, err
		}
		var kilobytes [2]float64
		for i, a := range asks {
			kilobytes[i], err = usual.allocates(ctx, a, s.rounds()/3)
			if err != nil {
				return rows, err
			}
		}
		rows = append(rows,
			row{"Query size: time, " + sizes[0].String(), sizes[1].String(), times[0], times[1], "%.2f ms", grows(10)},
			row{"Query size: memory allocated, " + sizes[0].String(), sizes[1].String(), kilobytes[0], kilobytes[1], "%.0f kB", grows(10)})
	}
	return rows, nil
}

// querySize is so many lists of so many pods.
type querySize struct{ lists, rows int }

func (q querySize) String() string {
	if q.lists == 1 {
		return "a page of " + thousands(q.rows) + " pods"
	}
	return fmt.Sprintf("%d lists of %d pods", q.lists, q.rows)
}

func (q querySize) ask(ctx context.Context, r *testbed) (*ask, error) {
	p := page{rows: q.rows}
	var query strings.Builder
	for i := range q.lists {
		fmt.Fprintf(&query, "list%d: %s ", i, p.field())
	}
	check, err := p.checkLists(ctx, r.src, q.lists)
	return r.ask("{ "+query.String()+"}", check), err
}

// allocates returns the kB that the gateway allocates for a query. The median of three batches leaves out a usage poll.
func (r *testbed) allocates(ctx context.Context, a *ask, rounds int) (float64, error) {
	const allocated = "go_memstats_alloc_bytes_total"
	batches := make([]float64, 3)
	for i := range batches {
		before, err := r.metric(ctx, allocated)
		if err != nil {
			return 0, err
		}
		for range rounds {
			if _, err := a.run(ctx); err != nil {
				return 0, err
			}
		}
		after, err := r.metric(ctx, allocated)
		if err != nil {
			return 0, err
		}
		batches[i] = (after - before) / float64(rounds) / 1000
	}
	return median(batches), nil
}

// moreSubscribers gathers two client pools, in which each has a socket and an operation of their own.
func (s *suite) moreSubscribers(ctx context.Context, usual *testbed) ([]row, error) {
	log.Print("measuring more subscribers")
	matches, err := usual.src.firstPods(ctx, page{selector: sim.Selector, rows: s.small})
	if err != nil {
		return nil, err
	}
	sizes := [2]int{s.subscribers / 10, s.subscribers / 10 * 10}
	var seconds, heaps [2]float64
	for i, n := range sizes {
		before, err := usual.liveHeap(ctx)
		if err != nil {
			return nil, err
		}
		started := time.Now()
		c, err := usual.gather(ctx, n, 1, len(matches), func(id int) string { return fmt.Sprintf("%s,pool!=%d-%d", sim.Selector, i, id) })
		if err != nil {
			return nil, err
		}
		// The first client pool stays, or what it frees would be taken off the second's heap.
		defer c.leave()
		seconds[i] = time.Since(started).Seconds()
		after, err := usual.liveHeap(ctx)
		if err != nil {
			return nil, err
		}
		heaps[i] = (after - before) / 1e6
	}
	who, against := fmt.Sprintf("%s that each follow %d pods", thousands(sizes[1]), len(matches)), thousands(sizes[0])+" subscribers"
	return []row{
		{"Subscribers: time until all have synced, " + who, against, seconds[1], seconds[0], "%.2f s", grows(10)},
		{"Subscribers: heap, " + who, against, heaps[1], heaps[0], "%.1f MB", grows(10)},
	}, nil
}
