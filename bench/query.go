package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"time"
)

const (
	topPods = 20
	// The gateway gets more rounds, because they are short.
	gatewayRounds, baselineRounds = 500, 5
)

var headline = fmt.Sprintf(`{ pods(order: {by: MEMORY_USED, descending: true}, first: %d) { items {
	name namespaceName cluster { name } usage { memory { used } }
	workload { kind name } node { name usage { memory { percent } } }
} } }`, topPods)

// heavyPod is one line of the headline query's answer.
type heavyPod struct {
	Name, NamespaceName string
	Cluster             struct{ Name string }
	Usage               struct{ Memory struct{ Used float64 } }
	Workload            struct{ Kind, Name string }
	Node                struct {
		Name  string
		Usage struct{ Memory struct{ Percent float64 } }
	}
}

// sameAnswer allows for the rounding of a division, and for nothing else.
func sameAnswer(a, b []heavyPod) bool {
	return slices.EqualFunc(a, b, func(a, b heavyPod) bool {
		apart := math.Abs(a.Node.Usage.Memory.Percent - b.Node.Usage.Memory.Percent)
		a.Node.Usage = b.Node.Usage
		return a == b && apart < 1e-9
	})
}

func measureQuery(ctx context.Context, cfg config, cs clusters) ([]row, error) {
	log.Print("measuring the query")
	g, err := startGateway(ctx, cfg.gateway, cs)
	if err != nil {
		return nil, err
	}
	defer g.Kill()

	// Usage never moves here, so every answer must equal this one.
	direct := joiner{cs, cfg.pods}
	var want []heavyPod
	if err := await(ctx, func() (err error) { want, err = direct.byLists(ctx); return err }); err != nil {
		return nil, err
	}
	timed := func(ask func(context.Context) ([]heavyPod, error), times *[]time.Duration) error {
		started := time.Now()
		got, err := ask(ctx)
		took := time.Since(started)
		if err != nil {
			return err
		}
		if !sameAnswer(got, want) {
			return fmt.Errorf("the answers differ:\n%+v\nand, from client-go's lists:\n%+v", got, want)
		}
		*times = append(*times, took)
		return nil
	}

	var ours, lists, gets []time.Duration
	if err := await(ctx, func() error { return timed(g.headline, new([]time.Duration)) }); err != nil {
		return nil, err
	}
	for range gatewayRounds {
		if err := timed(g.headline, &ours); err != nil {
			return nil, err
		}
	}
	for range baselineRounds {
		// A scrape that times out leaves metrics-server short of samples for a while. Such rounds do not count.
		if err := await(ctx, func() error { return timed(direct.byLists, &lists) }); err != nil {
			return nil, err
		}
		if err := await(ctx, func() error { return timed(direct.byGets, &gets) }); err != nil {
			return nil, err
		}
	}
	what := fmt.Sprintf("Headline query, median, %d pods in %d clusters", cfg.pods, len(cs))
	return []row{
		{what, "client-go: list and join", percentile(ours, 50), percentile(lists, 50), "%.2f ms", atMost(0.001)},
		{what, "client-go: list usage, get the rest", percentile(ours, 50), percentile(gets, 50), "%.2f ms", nil},
	}, nil
}

func (g *gateway) headline(ctx context.Context) ([]heavyPod, error) {
	var data struct{ Pods struct{ Items []heavyPod } }
	err := g.query(ctx, headline, &data)
	return data.Pods.Items, err
}
