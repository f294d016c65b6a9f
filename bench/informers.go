package main

import (
	"context"
	"log"
	"runtime"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// informerReport is what the process of the stock informers tells.
type informerReport struct {
	// Synced is when they held every object of every kind, and Held is how many that was.
	Synced time.Time
	Held   census
	// PodHeap is the live heap of the pod informers alone, and LeanHeap the same without managedFields.
	PodHeap, LeanHeap float64
}

// informerCost is what stock informers take for a fleet.
type informerCost struct {
	pods int
	sync time.Duration
	// perPod and leanPerPod are in kB.
	perPod, leanPerPod float64
}

// measureInformers runs stock informers on a source that nothing else is reading.
func measureInformers(ctx context.Context, src *source) (informerCost, error) {
	log.Printf("syncing stock informers with %s", src)
	var report informerReport
	launched := time.Now()
	p, err := startChild(ctx, "informers", src.kubeconfig, &report)
	if err != nil {
		return informerCost{}, err
	}
	p.Kill()
	pods := src.options.Pods
	cost := informerCost{pods, report.Synced.Sub(launched), report.PodHeap / float64(pods) / 1000, report.LeanHeap / float64(pods) / 1000}
	return cost, src.checkCensus(ctx, "the informers hold", report.Held)
}

// runInformers holds the kinds that the gateway does, from every context of a kubeconfig.
func runInformers(kubeconfig string) error {
	remotes, err := connect(kubeconfig)
	if err != nil {
		return err
	}
	before := ownHeap()
	report := informerReport{Held: census{}}
	pods, err := syncInformers(remotes, &report)
	if err != nil {
		return err
	}
	report.PodHeap = ownHeap() - before
	// This leaves what a transform would have.
	for _, store := range pods {
		for _, pod := range store.List() {
			pod.(*corev1.Pod).ManagedFields = nil
		}
	}
	report.LeanHeap = ownHeap() - before
	runtime.KeepAlive(pods)
	return tell(report)
}

// syncInformers notes when all kinds have synced. Only the pods' informers outlast it.
func syncInformers(remotes []remote, report *informerReport) (pods []toolscache.Store, err error) {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	all := map[*kinds.Kind][]toolscache.SharedIndexInformer{}
	for _, r := range remotes {
		for _, kind := range watchedKinds() {
			informer, err := stockInformer(r.kube, kind)
			if err != nil {
				return nil, err
			}
			all[kind] = append(all[kind], informer)
			if kind == kinds.Pod {
				pods = append(pods, informer.GetStore())
				go informer.RunWithContext(context.Background())
			} else {
				stopping.Go(func() { informer.RunWithContext(ctx) })
			}
		}
	}
	for _, ofKind := range all {
		for _, informer := range ofKind {
			for !informer.HasSynced() {
				time.Sleep(10 * time.Millisecond)
			}
		}
	}
	report.Synced = time.Now()
	for kind, ofKind := range all {
		for _, informer := range ofKind {
			report.Held[kind.Kind] += len(informer.GetStore().ListKeys())
		}
	}
	return pods, nil
}

// stockInformer is what client-go's factory makes: no resync, no transform, and the namespace index.
func stockInformer(kube kubernetes.Interface, kind *kinds.Kind) (toolscache.SharedIndexInformer, error) {
	generic, err := informers.NewSharedInformerFactory(kube, 0).ForResource(resourceOf(kind))
	if err != nil {
		return nil, err
	}
	return generic.Informer(), nil
}

func ownHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
