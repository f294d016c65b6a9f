package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// holder starts something that holds the clusters' pods until ctx ends. It returns a function that counts them.
type holder func(ctx context.Context, cs clusters, running *sync.WaitGroup) (count func() int, err error)

func measureHeap(ctx context.Context, cs clusters, pods int, what string, goal *target) ([]row, error) {
	log.Print("measuring heap")
	var perPod [3]float64
	for i, hold := range []holder{pipeline, informers(nil), informers(dropManagedFields)} {
		size, err := heapOf(ctx, cs, pods, hold)
		if err != nil {
			return nil, err
		}
		perPod[i] = size / float64(pods) / 1000
	}
	return []row{
		{what, "a stock informer", perPod[0], perPod[1], "%.2f kB", goal},
		{what, "an informer that drops managedFields", perPod[0], perPod[2], "%.2f kB", nil},
	}, nil
}

// heapOf returns how much the live heap has grown once the holder has all the pods.
func heapOf(ctx context.Context, cs clusters, pods int, hold holder) (float64, error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	before := liveHeap()
	count, err := hold(ctx, cs, &running)
	if err != nil {
		return 0, err
	}
	var after float64
	complete := func() error {
		if held := count(); held != pods {
			return fmt.Errorf("%d of %d pods are held", held, pods)
		}
		return nil
	}
	err = await(ctx, func() error {
		if err := complete(); err != nil {
			return err
		}
		after = liveHeap()
		return complete()
	})
	return after - before, err
}

func liveHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// pipeline is the gateway's own, with its default options. It counts the pods that have a usage sample.
func pipeline(ctx context.Context, cs clusters, running *sync.WaitGroup) (func() int, error) {
	store := cache.NewStore(cache.Options{})
	f, err := fleet.New(store, fleet.Options{Kubeconfigs: cs.kubeconfigs(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	running.Go(func() { _ = f.Run(ctx) }) // If it fails, the count falls short.
	return func() (sampled int) {
		for _, c := range store.Snapshot().Clusters {
			if c.State != cache.Ready {
				continue
			}
			table := c.Table(kinds.Pod.GroupKind)
			for pod := range table.All(cache.Range{}) {
				if table.Samples.Of(pod) != nil {
					sampled++
				}
			}
		}
		return sampled
	}, nil
}

// informers are pod informers as client-go's factory makes them. The transform may be nil.
func informers(transform toolscache.TransformFunc) holder {
	return func(ctx context.Context, cs clusters, running *sync.WaitGroup) (func() int, error) {
		var all []toolscache.SharedIndexInformer
		for _, c := range cs {
			informer := coreinformers.NewPodInformer(c.kube, "", 0,
				toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
			if err := informer.SetTransform(transform); err != nil {
				return nil, err
			}
			running.Go(func() { informer.RunWithContext(ctx) })
			all = append(all, informer)
		}
		return func() (held int) {
			for _, informer := range all {
				held += len(informer.GetStore().ListKeys())
			}
			return held
		}, nil
	}
}

func dropManagedFields(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields = nil
	}
	return object, nil
}
