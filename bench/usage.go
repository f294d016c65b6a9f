package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// A simulated container's use strays from its level by up to these shares, anew each second. So the gateway's
// samples cannot equal the ones that are read to check them.
const (
	cpuDrift    = 0.3
	memoryDrift = 0.03
)

// apart is the most that two samples of one pod can differ by, as a share of either.
func apart(drift float64) float64 { return 2 * drift / (1 - drift) }

// reading is a sum of samples.
type reading struct{ sum, squares float64 }

func (r *reading) add(other reading) { r.sum, r.squares = r.sum+other.sum, r.squares+other.squares }

// admits reports whether another poll of the same pods could give this sum. Over many pods the drift cancels out,
// and seven standard deviations are allowed: some 0.02% of a million pods' memory.
func (r reading) admits(got *float64, drift float64) bool {
	if got == nil {
		return r.sum == 0
	}
	return r.sum > 0 && math.Abs(*got-r.sum) <= min(1.001*apart(drift)*r.sum, 6*drift*math.Sqrt(r.squares))
}

// use is what some pods use. It is zero if none has a sample.
type use struct{ cpu, memory reading }

func (u *use) add(other use) {
	u.cpu.add(other.cpu)
	u.memory.add(other.memory)
}

func useOf(sample *metricsv1beta1.PodMetrics) use {
	var cpu, memory float64
	for _, c := range sample.Containers {
		cpu, memory = cpu+c.Usage.Cpu().AsApproximateFloat64(), memory+c.Usage.Memory().AsApproximateFloat64()
	}
	return use{reading{cpu, cpu * cpu}, reading{memory, memory * memory}}
}

const usageFields = "usage { cpu { used } memory { used } }"

// usageAnswer is the gateway's usageFields.
type usageAnswer struct{ CPU, Memory struct{ Used *float64 } }

func (u use) check(got usageAnswer) error {
	if u.cpu.admits(got.CPU.Used, cpuDrift) && u.memory.admits(got.Memory.Used, memoryDrift) {
		return nil
	}
	text := func(used *float64) string {
		if used == nil {
			return "unknown"
		}
		return fmt.Sprint(*used)
	}
	return fmt.Errorf("the gateway has %s cores and %s bytes in use, and the source %g and %g", text(got.CPU.Used), text(got.Memory.Used), u.cpu.sum, u.memory.sum)
}

// fleetUsage is one reading of every cluster's metrics API.
type fleetUsage struct {
	total     use
	byCluster map[string]use
	// heaviest holds each cluster's page of the pods that use most memory.
	heaviest []weighed
}

type weighed struct {
	podKey
	memory float64
}

func (s *source) usage(ctx context.Context) (fleetUsage, error) {
	return s.measured.get(func() (fleetUsage, error) {
		var mu sync.Mutex
		all := fleetUsage{byCluster: map[string]use{}}
		err := each(ctx, len(s.remotes), func(ctx context.Context, i int) error {
			sum, heaviest, err := s.remotes[i].usage(ctx)
			mu.Lock()
			defer mu.Unlock()
			all.total.add(sum)
			all.byCluster[s.remotes[i].name], all.heaviest = sum, append(all.heaviest, heaviest...)
			return err
		})
		return all, err
	})
}

func (r remote) usage(ctx context.Context) (sum use, heaviest []weighed, err error) {
	list, err := r.metrics.MetricsV1beta1().PodMetricses("").List(ctx, cachedList)
	if err != nil {
		return sum, nil, err
	}
	for i := range list.Items {
		sample := &list.Items[i]
		u := useOf(sample)
		sum.add(u)
		heaviest = append(heaviest, weighed{podKey{r.name, sample.Namespace, sample.Name}, u.memory.sum})
	}
	slices.SortFunc(heaviest, func(a, b weighed) int { return cmp.Compare(b.memory, a.memory) })
	return sum, heaviest[:min(pageRows, len(heaviest))], nil
}
