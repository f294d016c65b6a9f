package main

import (
	"context"
	"fmt"
	"log"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// medium is the largest fleet that informers are asked to hold.
func (cfg config) medium() sim.Options {
	return sim.Options{Clusters: cfg.simClusters, Pods: 10 * cfg.small}
}

// informerCost runs stock informers on a new source.
func (cfg config) informerCost(ctx context.Context, options sim.Options) (informerCost, error) {
	src, err := startSource(ctx, options)
	if err != nil {
		return informerCost{}, err
	}
	defer src.stop()
	return measureInformers(ctx, src)
}

func (s *suite) stockCost(ctx context.Context) (informerCost, error) {
	return s.stock.get(func() (informerCost, error) { return s.informerCost(ctx, s.medium()) })
}

func (s *suite) largeFleet(ctx context.Context) (*testbed, error) {
	return s.largeTestbed.get(func() (*testbed, error) {
		return s.startTestbed(ctx, sim.Options{Clusters: s.simClusters, Pods: s.large})
	})
}

// footprint is what a gateway takes for a fleet: seconds for the first sync, and kB of heap for each pod.
func (s *suite) footprint(ctx context.Context, options sim.Options) (seconds, perPod float64, err error) {
	r, err := s.startTestbed(ctx, options)
	if err != nil {
		return 0, 0, err
	}
	defer r.stop()
	heap, err := s.fleetHeap(ctx, r)
	return r.sync.Seconds(), heap / float64(options.Pods) / 1000, err
}

// measureSync compares the gateway with stock informers on fleets that both can hold.
func (s *suite) measureSync(ctx context.Context) ([]row, error) {
	options := s.medium()
	pods := thousands(options.Pods) + " pods"
	stock, err := s.stockCost(ctx)
	if err != nil {
		return nil, err
	}
	seconds, perPod, err := s.footprint(ctx, options)
	if err != nil {
		return nil, err
	}
	rows := []row{
		{fmt.Sprintf("First sync, %s in %d clusters", pods, options.Clusters), "stock informers for the same kinds", seconds, stock.sync.Seconds(), "%.1f s", atMost(1)},
		{"Heap per pod, " + pods, "a stock informer", perPod, stock.perPod, "%.2f kB", nil},
	}

	options.PodsPerTemplate = 1
	stock, err = s.informerCost(ctx, options)
	if err != nil {
		return rows, err
	}
	seconds, perPod, err = s.footprint(ctx, options)
	if err != nil {
		return rows, err
	}
	pods += " that share nothing"
	return append(rows,
		row{"First sync, " + pods, "stock informers for the same kinds", seconds, stock.sync.Seconds(), "%.1f s", nil},
		row{"Heap per pod, " + pods, "a stock informer", perPod, stock.perPod, "%.2f kB", nil},
	), nil
}

// measureMillion weighs the gateway of the large fleet.
func (s *suite) measureMillion(ctx context.Context) ([]row, error) {
	stock, err := s.stockCost(ctx)
	if err != nil {
		return nil, err
	}
	r, err := s.largeFleet(ctx)
	if err != nil {
		return nil, err
	}
	held, err := r.census(ctx, watchedKinds()...)
	if err != nil {
		return nil, err
	}
	want, err := r.src.census(ctx)
	if err != nil {
		return nil, err
	}
	pods, atMedium := thousands(held[kinds.Pod.Kind])+" pods", " at "+thousands(stock.pods)+" pods"
	rows := []row{
		{"Objects held, " + r.src.String(), "the source's lists", float64(held.total()), float64(want.total()), "%.0f", equal()},
		{"First sync, " + pods, "stock informers" + atMedium, r.sync.Seconds(), stock.sync.Seconds(), "%.1f s", nil},
	}

	log.Print("letting its memory settle")
	settled, err := r.settledRSS(ctx, s.window*2/3)
	if err != nil {
		return rows, err
	}
	rows = append(rows, row{"Peak RSS in the first sync, " + pods, "the settled RSS", r.peakRSS / 1e6, settled / 1e6, "%.0f MB", atMost(2)})
	// The forced collections come last, since they would lower the settled figure.
	heap, err := s.fleetHeap(ctx, r)
	if err != nil {
		return rows, err
	}
	what, perPod := "Heap per pod, "+pods+", with their nodes, workloads and usage", heap/float64(s.large)/1000
	return append(rows,
		// Go is slow to return memory, so the settled RSS may still hold some of the peak. The live heap cannot.
		row{"Peak RSS in the first sync, " + pods, "twice the live heap, where Go collects", r.peakRSS / 1e6, 2 * heap / 1e6, "%.0f MB", atMost(2)},
		row{what, "a stock informer" + atMedium, perPod, stock.perPod, "%.2f kB", atMost(0.1)},
		row{what, "an informer that drops managedFields", perPod, stock.leanPerPod, "%.2f kB", nil},
	), nil
}
