package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// writeInterval makes 100 changes a second.
const writeInterval = 10 * time.Millisecond

// writes is a series of status changes that go round some pods. Each sets a restart count that no other write
// does, so that a listener can tell which one it sees.
type writes struct {
	pods []corev1.Pod
	// first is the restart count of write 0.
	first int
	// sent is when each write left for the API server.
	sent []time.Time
}

func (w *writes) pod(i int) *corev1.Pod { return &w.pods[i%len(w.pods)] }

// rate returns the writes a second that were achieved.
func (w *writes) rate() float64 {
	return float64(len(w.sent)) / (w.sent[len(w.sent)-1].Sub(w.sent[0]) + writeInterval).Seconds()
}

// churn writes on a fixed schedule. A slow write holds back only the next one to the same pod.
func (s *streams) churn(ctx context.Context, pods []corev1.Pod) (*writes, error) {
	w := &writes{pods: pods, first: s.written + 1, sent: make([]time.Time, s.cfg.writes)}
	s.written += len(w.sent)
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for p := range pods {
		group.Go(func() error {
			pod := pods[p].DeepCopy()
			pod.ResourceVersion, pod.ManagedFields = "", nil
			for i := p; i < len(w.sent); i += len(pods) {
				select {
				case <-ctx.Done():
					return context.Cause(ctx)
				case <-time.After(time.Until(start.Add(time.Duration(i) * writeInterval))):
				}
				pod.Status.ContainerStatuses[0].RestartCount = int32(w.first + i)
				w.sent[i] = time.Now()
				_, err := s.cluster.kube.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return w, group.Wait()
}

// delays returns how long a listener took to learn of each write that concerns it. One that was merged into a
// later write to the same pod counts until that arrives. A missing, repeated or foreign change is an error.
func (w *writes) delays(arrivals []arrival, concerns func(*corev1.Pod) bool) ([]time.Duration, error) {
	var delays []time.Duration
	seen := make([]bool, len(w.sent))
	for _, a := range arrivals {
		i := a.restarts - w.first
		if i < 0 || i >= len(seen) || seen[i] || !concerns(w.pod(i)) {
			return nil, fmt.Errorf("write %d arrived, and was not due", i)
		}
		for ; i >= 0 && !seen[i]; i -= len(w.pods) {
			seen[i], delays = true, append(delays, a.at.Sub(w.sent[i]))
		}
	}
	for i := range seen {
		if !seen[i] && concerns(w.pod(i)) {
			return nil, fmt.Errorf("write %d did not arrive", i)
		}
	}
	return delays, nil
}
