package sim

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

var usageWindow = metav1.Duration{Duration: 15 * time.Second}

// usage is in the units of metrics-server.
type usage struct{ nanocores, kibibytes int64 }

func (u *usage) add(other usage) {
	u.nanocores += other.nanocores
	u.kibibytes += other.kibibytes
}

func (u usage) fill(list corev1.ResourceList) corev1.ResourceList {
	// Parsing keeps the text, and costs less than formatting a quantity would.
	list[corev1.ResourceCPU] = resource.MustParse(strconv.FormatInt(u.nanocores, 10) + "n")
	list[corev1.ResourceMemory] = resource.MustParse(strconv.FormatInt(u.kibibytes, 10) + "Ki")
	return list
}

// usageOf returns what a container uses in one second. It has a level of its own, of 10% to 120% of its
// requests, and strays from that by up to 30% for CPU and 3% for memory.
func (c *cluster) usageOf(slot int, state podState, container int, s size, now int64) usage {
	level := c.rollPod(forUsage, slot<<2|container, state)
	drift := roll(level.next(), uint64(now))
	vary := func(request int64, percent int) int64 {
		share := float64(100+level.intn(1100)) / 1000
		if s.guaranteed {
			share *= 0.8 // It stays below its limits.
		}
		return int64(float64(request) * share * (1 + float64(percent)*float64(drift.intn(2_000_001)-1e6)/1e8))
	}
	return usage{vary(cpuSteps[s.cpu].MilliValue()*1e6, 30), vary(memorySteps[s.memory].Value()>>10, 3)}
}

// measured reports whether the pods in a slot have samples.
func (c *cluster) measured(index, slot int) bool { return c.behaviorOf(index, slot) == running }

// podMetrics reads the samples of a range of slots. It rewrites one object.
func podMetrics(c *cluster, moment, from, to int) (reader, error) {
	states, err := c.statesAt(moment, from, to)
	now := metav1.Unix(time.Now().Unix(), 0)
	sample := &metricsv1beta1.PodMetrics{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: now}, Timestamp: now, Window: usageWindow}
	containers := []metricsv1beta1.ContainerMetrics{{Usage: corev1.ResourceList{}}, {Usage: corev1.ResourceList{}}, {Usage: corev1.ResourceList{}}}
	var id identity
	var sizes []size
	return func(slot int) object {
		if id.app == nil || slot >= id.first+id.pods {
			id = c.identityOf(c.appOf(slot))
			sizes = c.sizesOf(id.index)
		}
		if !c.measured(id.index, slot) {
			return nil
		}
		state := states[slot-from]
		sample.Namespace, sample.Name, sample.Labels = id.namespace, c.podName(&id, slot, state), id.labels
		if id.kind == statefulSet {
			labelOrdinal(sample.Labels, sample.Name, slot-id.first)
		}
		sample.Containers = containers[:len(sizes)]
		for i, s := range sizes {
			containers[i].Name = s.name
			c.usageOf(slot, state, i, s, now.Unix()).fill(containers[i].Usage)
		}
		return sample
	}, err
}

// nodeMetrics reads the samples of nodes: the sum of their pods', and a little for the system.
func nodeMetrics(c *cluster, moment, _, _ int) (reader, error) {
	states, err := c.statesAt(moment, 0, c.pods)
	if err != nil {
		return nil, err
	}
	now, sums := metav1.Unix(time.Now().Unix(), 0), make([]usage, c.nodes)
	for index := range c.apps {
		a, sizes := &c.apps[index], c.sizesOf(index)
		for slot := a.first; slot < a.first+a.pods; slot++ {
			if !c.measured(index, slot) {
				continue
			}
			sum := &sums[c.nodeOf(a, slot, states[slot])]
			for i, s := range sizes {
				sum.add(c.usageOf(slot, states[slot], i, s, now.Unix()))
			}
		}
	}
	return func(index int) object {
		meta, _, _ := c.nodeMeta(index)
		used := usage{nanocores: 120e6, kibibytes: 900 << 10}
		used.add(sums[index])
		return &metricsv1beta1.NodeMetrics{
			ObjectMeta: metav1.ObjectMeta{Name: meta.Name, Labels: meta.Labels, CreationTimestamp: now},
			Timestamp:  now, Window: usageWindow, Usage: used.fill(corev1.ResourceList{}),
		}
	}, nil
}
