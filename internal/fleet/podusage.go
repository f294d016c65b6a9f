package fleet

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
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

type usageReader struct{ wire.Reader }

func readPodUsage(list []byte) (*podUsage, error) {
	r, usage := &usageReader{}, &podUsage{}
	var sample cache.Sample
	for number, value := range r.Fields(list) {
		switch number {
		case 1:
			r.Check(usage.ListMeta.Unmarshal(value))
		case 2:
			sample = cache.Sample{Containers: sample.Containers[:0]}
			r.podSample(value, &sample)
			usage.poll.Add(sample)
		}
	}
	return usage, r.Err
}

func (r *usageReader) podSample(pod []byte, into *cache.Sample) {
	var at metav1.Time
	for number, value := range r.Fields(pod) {
		switch number {
		case 1:
			into.Key = r.key(value)
		case 2:
			r.Check(at.Unmarshal(value))
		case 4:
			container := r.containerSample(value)
			into.Containers, into.Used = append(into.Containers, container), into.Used.Add(container.Used)
		}
	}
	into.At = at.Unix()
}

func (r *usageReader) key(metadata []byte) (key cache.Key) {
	for number, value := range r.Fields(metadata) {
		switch number {
		case 1:
			key.Name = string(value)
		case 3:
			key.Namespace = string(value)
		}
	}
	return key
}

func (r *usageReader) containerSample(container []byte) (sample cache.ContainerSample) {
	for number, value := range r.Fields(container) {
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
func (r *usageReader) addUsage(entry []byte, into *cache.Amount) {
	var name []byte
	var quantity resource.Quantity
	for number, value := range r.Fields(entry) {
		switch number {
		case 1:
			name = value
		case 2:
			r.Check(quantity.Unmarshal(value))
		}
	}
	switch corev1.ResourceName(name) {
	case corev1.ResourceCPU:
		into[cache.CPU] = cache.NewQuantity(quantity)
	case corev1.ResourceMemory:
		into[cache.Memory] = cache.NewQuantity(quantity)
	}
}
