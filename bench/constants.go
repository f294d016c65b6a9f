package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// constants draws the values that questions compare with, so that no run repeats an earlier one's.
type constants struct {
	// pods are some of the fleet's that are on nodes, and zones the zone of each.
	pods  []corev1.Pod
	zones []string
	drawn int
	rand  *rand.Rand
}

func (s *source) constants(ctx context.Context) (*constants, error) {
	c := &constants{rand: rand.New(rand.NewPCG(1, 2))}
	for _, r := range s.remotes[:min(10, len(s.remotes))] {
		pods, err := r.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{Limit: 500})
		if err != nil {
			return nil, err
		}
		zones, err := r.zones(ctx)
		if err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			if pod.Spec.NodeName != "" {
				c.pods, c.zones = append(c.pods, pod), append(c.zones, zones[pod.Spec.NodeName])
			}
		}
	}
	if len(c.pods) == 0 {
		return nil, errors.New("no pod is on a node")
	}
	return c, nil
}

// zones returns each node's zone.
func (r remote) zones(ctx context.Context) (map[string]string, error) {
	zones := map[string]string{}
	return zones, r.list(ctx, kinds.Node, "", "", func(node *metav1.ObjectMeta) { zones[node.Name] = node.Labels[corev1.LabelTopologyZone] })
}

// draw returns what fills new constants into a question's text. Most are those of one pod, so that something matches.
func (c *constants) draw() *strings.Replacer {
	c.drawn++
	i := c.rand.IntN(len(c.pods))
	pod := &c.pods[i]
	ago := func(least, most time.Duration) time.Time {
		return time.Now().Add(-least - time.Duration(c.rand.Int64N(int64(most-least)))).UTC()
	}
	day, hour := ago(24*time.Hour, 10*24*time.Hour), ago(50*time.Minute, 70*time.Minute)
	return strings.NewReplacer(
		"$ip", pod.Status.PodIP, "$namespace", pod.Namespace, "$app", pod.Labels["app"], "$team", pod.Labels["team"],
		"$part", pod.Name[len(pod.Name)-5:], "$repository", repositoryOf(pod), "$zone", c.zones[i],
		"$restarts", strconv.Itoa(2+c.drawn%22), "$seconds", strconv.Itoa(30+c.drawn%89),
		"$day", day.Format(time.RFC3339), "$unixDay", strconv.FormatInt(day.Unix(), 10),
		"$hour", hour.Format(time.RFC3339), "$unixHour", strconv.FormatInt(hour.Unix(), 10),
	)
}
