package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// page is the question of some pods, each with its workload, node and usage.
type page struct {
	name                string
	rows                int
	heaviest            bool
	namespace, selector string
}

func (p page) String() string { return fmt.Sprintf("Page of %d, %s", p.rows, p.name) }

func (p page) query() string { return "{ " + p.field() + " }" }

func (p page) field() string {
	var more string
	switch {
	case p.heaviest:
		more = ", order: {by: MEMORY_USED, descending: true}"
	case p.namespace != "":
		more = fmt.Sprintf(", filter: {namespaces: [%q]}", p.namespace)
	case p.selector != "":
		more = fmt.Sprintf(", filter: {labelSelector: %q}", p.selector)
	}
	return fmt.Sprintf("pods(first: %d%s) { items { name namespaceName cluster { name } workload { kind name } node { name } %s } }", p.rows, more, usageFields)
}

type podKey struct{ cluster, namespace, name string }

type workloadName struct{ Kind, Name string }

// podAnswer is one row of a page.
type podAnswer struct {
	Name, NamespaceName string
	Cluster, Node       struct{ Name string }
	Workload            workloadName
	Usage               usageAnswer
}

func (a podAnswer) key() podKey { return podKey{a.Cluster.Name, a.NamespaceName, a.Name} }

func (p page) checker(ctx context.Context, src *source) (func([]byte) error, error) {
	return p.checkLists(ctx, src, 1)
}

// checkLists returns what judges an answer that holds the page so many times.
func (p page) checkLists(ctx context.Context, src *source, lists int) (func([]byte) error, error) {
	checkChoice, err := p.choice(ctx, src)
	return func(body []byte) error {
		var data map[string]struct{ Items []podAnswer }
		if err := decodeAnswer(body, &data); err != nil {
			return err
		}
		if len(data) != lists {
			return fmt.Errorf("the answer has %d lists, not %d", len(data), lists)
		}
		for _, list := range data {
			if len(list.Items) != p.rows {
				return fmt.Errorf("the page has %d pods, not %d", len(list.Items), p.rows)
			}
			for _, item := range list.Items {
				if err := src.checkPod(ctx, item); err != nil {
					return fmt.Errorf("%v: %w", item.key(), err)
				}
			}
			if err := checkChoice(list.Items); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// choice returns what judges which pods a page has, and their order.
func (p page) choice(ctx context.Context, src *source) (func([]podAnswer) error, error) {
	if p.heaviest {
		usage, err := src.usage(ctx)
		return func(items []podAnswer) error { return checkHeaviest(items, usage.heaviest) }, err
	}
	want, err := src.firstPods(ctx, p)
	return func(items []podAnswer) error {
		if !slices.EqualFunc(items, want, func(a podAnswer, pod listedPod) bool { return a.key() == pod.podKey }) {
			return fmt.Errorf("the page is not the source's, which is %v", want)
		}
		return nil
	}, err
}

// checkHeaviest refuses a page that is out of order, or lacks a pod that must outweigh its last in any poll.
func checkHeaviest(items []podAnswer, candidates []weighed) error {
	shown, lightest := map[podKey]bool{}, 0.0
	for i, item := range items {
		used := item.Usage.Memory.Used
		if used == nil || shown[item.key()] || i > 0 && *used > lightest {
			return fmt.Errorf("%v is out of place", item.key())
		}
		shown[item.key()], lightest = true, *used
	}
	for _, pod := range candidates {
		if !shown[pod.podKey] && pod.memory > lightest*(1+1.001*apart(memoryDrift)) {
			return fmt.Errorf("the page ends at %g bytes, and lacks %v with %g", lightest, pod.podKey, pod.memory)
		}
	}
	return nil
}

type listedPod struct {
	podKey
	uid string
}

// firstPods returns a page's pods in the default order.
func (s *source) firstPods(ctx context.Context, p page) (pods []listedPod, err error) {
	for i := 0; i < len(s.remotes) && len(pods) < p.rows; i++ {
		err := s.remotes[i].list(ctx, kinds.Pod, p.namespace, p.selector, func(pod *metav1.ObjectMeta) {
			pods = append(pods, listedPod{podKey{s.remotes[i].name, pod.Namespace, pod.Name}, string(pod.UID)})
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(pods, func(a, b listedPod) int {
		return cmp.Or(strings.Compare(a.cluster, b.cluster), strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	})
	return pods[:min(p.rows, len(pods))], nil
}

// checkTable compares the data of a tableQuery with the source's pods.
func (s *source) checkTable(ctx context.Context, data []byte, rows int) error {
	var got table[tableRow]
	if err := json.Unmarshal(data, &got); err != nil {
		return err
	}
	want, err := s.firstPods(ctx, page{rows: rows})
	same := func(a tableRow, pod listedPod) bool { return a.Name == pod.name && a.UID == pod.uid }
	if err == nil && !slices.EqualFunc(got.Pods.Items, want, same) {
		err = fmt.Errorf("the table is not the source's: %.1000s", data)
	}
	return err
}

// podFacts is what the source says of a pod.
type podFacts struct {
	workload workloadName
	node     string
	use      use
}

func (s *source) checkPod(ctx context.Context, got podAnswer) (err error) {
	want, known := s.facts[got.key()]
	if !known {
		i := slices.IndexFunc(s.remotes, func(r remote) bool { return r.name == got.Cluster.Name })
		if i < 0 {
			return fmt.Errorf("no cluster is called %q", got.Cluster.Name)
		}
		want, err = s.remotes[i].factsOf(ctx, got.NamespaceName, got.Name)
		if err != nil {
			return err
		}
		s.facts[got.key()] = want
	}
	if got.Workload != want.workload || got.Node.Name != want.node {
		return fmt.Errorf("the gateway has %v on %q, and the source %v on %q", got.Workload, got.Node.Name, want.workload, want.node)
	}
	return want.use.check(got.Usage)
}

func (r remote) factsOf(ctx context.Context, namespace, name string) (facts podFacts, err error) {
	pod, err := r.kube.CoreV1().Pods(namespace).Get(ctx, name, cachedGet)
	if err != nil {
		return facts, err
	}
	facts.node = pod.Spec.NodeName
	owner := metav1.GetControllerOf(pod)
	if owner != nil && owner.Kind == kinds.ReplicaSet.Kind {
		set, err := r.kube.AppsV1().ReplicaSets(namespace).Get(ctx, owner.Name, cachedGet)
		if err != nil {
			return facts, err
		}
		owner = cmp.Or(metav1.GetControllerOf(set), owner)
	}
	if owner != nil {
		facts.workload = workloadName{owner.Kind, owner.Name}
	}
	sample, err := r.metrics.MetricsV1beta1().PodMetricses(namespace).Get(ctx, name, cachedGet)
	if apierrors.IsNotFound(err) {
		return facts, nil
	}
	if err == nil {
		facts.use = useOf(sample)
	}
	return facts, err
}
