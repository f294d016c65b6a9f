package main

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// typicalDelay gives each operation a service of its own.
func (s *streams) typicalDelay(ctx context.Context) (row, error) {
	return s.delay(ctx, replicas, within(100), s.service)
}

// worstDelay has every operation follow every pod that changes.
func (s *streams) worstDelay(ctx context.Context) (row, error) {
	return s.delay(ctx, len(s.followed), nil, func(i int) string {
		return fmt.Sprintf("app!=%s,track!=%d", appName(s.cfg.operations), i%s.cfg.operations)
	})
}

// delay times the same writes to subscribers, who each follow this many pods, and to a raw watch.
func (s *streams) delay(ctx context.Context, pods int, goal *target, selector func(int) string) (row, error) {
	log.Printf("measuring delay, with %d pods to a subscriber", pods)
	r, n := row{against: "a raw client-go watch", unit: "%.1f ms", target: goal}, s.cfg.subscribers/5
	err := s.withClientPool(ctx, n, 1, pods, selector, func(ctx context.Context, _ *gateway, c *clientPool) error {
		now, err := s.cluster.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return err
		}
		var raw inbox
		c.reading.Go(func() { c.fail(fmt.Errorf("the raw watch: %w", s.watch(ctx, now.ResourceVersion, &raw))) })
		w, err := s.churn(ctx, s.followed)
		if err != nil {
			return err
		}
		// Checking takes processor time, which the last payloads should not have to compete for.
		time.Sleep(time.Second)
		direct, err := awaitDelays(ctx, w, &raw, "")
		if err != nil {
			return fmt.Errorf("the raw watch: %w", err)
		}
		var ours []time.Duration
		for i := range c.inboxes {
			more, err := awaitDelays(ctx, w, &c.inboxes[i], selector(i))
			if err != nil {
				return fmt.Errorf("subscriber %d: %w", i, err)
			}
			ours = append(ours, more...)
		}
		r.ours, r.baseline = percentile(ours, 99), percentile(direct, 99)
		if goal != nil {
			// Beside a raw watch that is itself a second late, 100 ms either way is chance.
			goal.overloaded = w.rate() < 0.95/writeInterval.Seconds() || r.baseline > 1000
		}
		r.what = fmt.Sprintf("p99 delay, %d subscribers on %d operations, %.0f changes a second that each concern %d",
			n, s.cfg.operations, w.rate(), len(ours)/len(w.sent))
		return nil
	})
	return r, err
}

func awaitDelays(ctx context.Context, w *writes, in *inbox, selector string) (delays []time.Duration, err error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	err = await(ctx, func() (err error) {
		delays, err = w.delays(in.all(), func(pod *corev1.Pod) bool { return parsed.Matches(labels.Set(pod.Labels)) })
		return err
	})
	return delays, err
}

// watch notes every change to a pod after a version, straight from the API server, until ctx ends.
func (s *streams) watch(ctx context.Context, version string, in *inbox) error {
	// The server ends a watch that falls behind. client-go's RetryWatcher would pause before it resumes.
	for {
		watcher, err := s.cluster.kube.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{ResourceVersion: version})
		if err != nil {
			return err
		}
		for event := range watcher.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				watcher.Stop()
				return apierrors.FromObject(event.Object)
			}
			in.add(int(pod.Status.ContainerStatuses[0].RestartCount), time.Now())
			version = pod.ResourceVersion
		}
		if ctx.Err() == nil {
			log.Print("the API server ended the raw watch, which resumes")
		}
	}
}
