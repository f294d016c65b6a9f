package fleet

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
)

// podUsage is a PodMetricsList, read straight into samples. Every poll has all
// pods, and the maps of the API's own types would be most of the gateway's garbage.
type podUsage struct {
	metav1.TypeMeta
	metav1.ListMeta
	poll cache.Poll
}

// DeepCopyObject implements [runtime.Object]. Nothing changes a list once it is read.
func (u *podUsage) DeepCopyObject() runtime.Object { return u }

// The field numbers below are those of generated.proto in k8s.io/metrics and k8s.io/apimachinery.

func (r *wireReader) podUsage(list []byte) *podUsage {
	usage := &podUsage{}
	var sample cache.Sample
	for number, value := range r.fields(list) {
		switch number {
		case 1:
			r.check(usage.ListMeta.Unmarshal(value))
		case 2:
			sample = cache.Sample{Containers: sample.Containers[:0]}
			r.podSample(value, &sample)
			usage.poll.Add(sample)
		}
	}
	return usage
}

func (r *wireReader) podSample(pod []byte, into *cache.Sample) {
	var at metav1.Time
	for number, value := range r.fields(pod) {
		switch number {
		case 1:
			into.Key = r.key(value)
		case 2:
			r.check(at.Unmarshal(value))
		case 4:
			container := r.containerSample(value)
			into.Containers, into.Used = append(into.Containers, container), into.Used.Add(container.Used)
		}
	}
	into.At = at.Unix()
}

func (r *wireReader) key(metadata []byte) (key cache.Key) {
	for number, value := range r.fields(metadata) {
		switch number {
		case 1:
			key.Name = string(value)
		case 3:
			key.Namespace = string(value)
		}
	}
	return key
}

func (r *wireReader) containerSample(container []byte) (sample cache.ContainerSample) {
	for number, value := range r.fields(container) {
		switch number {
		case 1:
			sample.Name = string(value)
		case 2:
			r.addUsage(value, &sample.Used)
		}
	}
	return sample
}

// addUsage reads one entry of a ResourceList.
func (r *wireReader) addUsage(entry []byte, into *cache.Amount) {
	var name []byte
	var quantity resource.Quantity
	for number, value := range r.fields(entry) {
		switch number {
		case 1:
			name = value
		case 2:
			r.check(quantity.Unmarshal(value))
		}
	}
	switch corev1.ResourceName(name) {
	case corev1.ResourceCPU:
		into[cache.CPU] = cache.NewQuantity(quantity)
	case corev1.ResourceMemory:
		into[cache.Memory] = cache.NewQuantity(quantity)
	}
}
