package usage

import (
	"bufio"
	"cmp"
	"io"
	"unsafe"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// streamSamples reads a PodMetricsList or a NodeMetricsList in its envelope, an item at a time. Every poll
// has all pods, so holding it whole, or in the API's own types, would be most of the gateway's garbage.
func streamSamples(envelope *bufio.Reader, ofPods bool, into *cache.Poll) error {
	r := usageReader{ofPods: ofPods}
	var sample cache.Sample
	listed := false
	stream := wire.Stream{From: envelope}
	for number, size := range stream.Fields(wire.ToTheEnd) {
		if number != wire.EnvelopeRaw {
			stream.Value(size)
			continue
		}
		listed = true
		for number, size := range stream.Fields(size) {
			if item := stream.Value(size); number == wire.ListItems {
				sample = cache.Sample{Containers: sample.Containers[:0]}
				r.sample(item, &sample)
				into.Add(sample)
			}
		}
	}
	if !listed {
		r.Check(io.ErrUnexpectedEOF)
	}
	return cmp.Or(stream.Err, r.Err)
}

// borrow converts without a copy. The string is valid until the next item is read.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) } //nolint:gosec // See above.

type usageReader struct {
	wire.Reader
	ofPods bool
}

func (r *usageReader) sample(item []byte, into *cache.Sample) {
	var at metav1.Time
	for number, value := range r.Fields(item) {
		switch number {
		case 1:
			into.Key = r.key(value)
		case 2:
			r.Check(at.Unmarshal(value))
		case 4:
			// A node has its usage where a pod has its containers.
			if !r.ofPods {
				r.addUsage(value, &into.Used)
				continue
			}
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
			key.Name = borrow(value)
		case 3:
			key.Namespace = borrow(value)
		}
	}
	return key
}

func (r *usageReader) containerSample(container []byte) (sample cache.ContainerSample) {
	for number, value := range r.Fields(container) {
		switch number {
		case 1:
			sample.Name = borrow(value)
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
			var err error
			quantity, err = resource.ParseQuantity(borrow(r.Field(value, 1)))
			r.Check(err)
		}
	}
	switch corev1.ResourceName(name) {
	case corev1.ResourceCPU:
		into[cache.CPU] = cache.NewQuantity(quantity)
	case corev1.ResourceMemory:
		into[cache.Memory] = cache.NewQuantity(quantity)
	}
}
