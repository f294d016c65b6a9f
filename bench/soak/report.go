package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// sampleCount divides into thirds, and into the rows of the table.
	sampleCount = 90
	rows        = 9
	// spareGoroutines is how many more there may be at rest after the load than before it.
	spareGoroutines = 3
)

const (
	heap = iota
	rss
	goroutines
)

// gauges are what must stay flat: from the middle third of the run to the last, the median may grow by at
// most the allowance. The first third is for the gateway's bounded logs, caches and history to fill.
var gauges = [...]struct {
	name, metric    string
	unit, allowance float64
}{
	heap:       {"Live heap, MB", "go_gc_heap_live_bytes", 1e6, 0.05},
	rss:        {"RSS, MB", "process_resident_memory_bytes", 1e6, 0.10},
	goroutines: {"Goroutines", "go_goroutines", 1, 0.10},
}

type sample struct {
	at     time.Duration
	values [len(gauges)]float64
}

// report is what a run saw, as far as it got.
type report struct {
	samples []sample
	changes uint64

	outages, queries, visits, vanished, responses, resets atomic.Int64

	// equal is set once the final state has been found to be the source's, in that many objects.
	equal   bool
	objects int
	// before and after count the goroutines at rest.
	before, after float64
}

func median(samples []sample, gauge int) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.values[gauge]
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// print writes the report, and returns an error unless every gauge is flat.
func (r *report) print(w io.Writer) (err error) {
	fmt.Fprintf(w, "| Median up to | %s | %s | %s |\n|---|---|---|---|\n", gauges[heap].name, gauges[rss].name, gauges[goroutines].name)
	for part := range slices.Chunk(r.samples, sampleCount/rows) {
		fmt.Fprintf(w, "| %s | %.1f | %.1f | %.0f |\n", part[len(part)-1].at.Round(time.Second), median(part, heap), median(part, rss), median(part, goroutines))
	}
	if len(r.samples) < sampleCount {
		return errors.New("the run was cut short, so there is no verdict")
	}
	fmt.Fprint(w, "\n| Median | Middle third | Last third | Growth | Allowed | Verdict |\n|---|---|---|---|---|---|\n")
	for i, gauge := range gauges {
		const third = sampleCount / 3
		middle, last, verdict := median(r.samples[third:2*third], i), median(r.samples[2*third:], i), "flat"
		growth := last/middle - 1
		if growth > gauge.allowance {
			verdict, err = "**not flat**", errors.Join(err, fmt.Errorf("%s is not flat", gauge.metric))
		}
		fmt.Fprintf(w, "| %s | %.1f | %.1f | %+.1f%% | %.0f%% | %s |\n", gauge.name, middle, last, 100*growth, 100*gauge.allowance, verdict)
	}
	fmt.Fprintf(w, "\nLoad: %d changes, %d outages, %d queries, %d subscribers (%d vanished) who read %d responses.\n",
		r.changes, r.outages.Load(), r.queries.Load(), r.visits.Load(), r.vanished.Load(), r.responses.Load())
	if r.equal {
		fmt.Fprintf(w, "Final state: the gateway's %d objects, and the pods of both lasting subscribers (%d resets), equal the source's.\n", r.objects, r.resets.Load())
		fmt.Fprintf(w, "Goroutines at rest: %.0f before the load, %.0f after.\n", r.before, r.after)
	}
	return err
}
