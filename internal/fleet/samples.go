package fleet

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// readUsage adds a list of the metrics API to a poll. It asks for no pages, as metrics-server has none.
func (c *connection) readUsage(ctx context.Context, at endpoint, into *cache.Poll) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	body, err := c.request(at, metav1.ListOptions{}).Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	return readSamples(body, at.resource, into)
}

func readSamples(body io.Reader, resource string, into *cache.Poll) error {
	buffer := startGulp(body)
	defer endGulp(buffer)
	// Whatever keeps the start from being read is met again by the decoder.
	if start, _ := buffer.Peek(len(envelopePrefix)); !bytes.Equal(start, envelopePrefix) {
		return decodeSamples(buffer, into)
	}
	if _, err := buffer.Discard(len(envelopePrefix)); err != nil {
		return err
	}
	return streamSamples(buffer, resource == kinds.Pod.Resource, into)
}

// decodeSamples reads any list of the metrics API, in any encoding.
func decodeSamples(body io.Reader, into *cache.Poll) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	list, err := runtime.Decode(stock.UniversalDeserializer(), data)
	if err != nil {
		return err
	}
	return meta.EachListItem(list, func(o runtime.Object) error {
		sample, err := sampleOf(o)
		into.Add(sample)
		return err
	})
}

func sampleOf(o runtime.Object) (cache.Sample, error) {
	switch m := o.(type) {
	case *metricsv1beta1.NodeMetrics:
		return cache.Sample{Key: cache.Key{Name: m.Name}, At: m.Timestamp.Unix(), Used: kinds.AmountOf(m.Usage)}, nil
	case *metricsv1beta1.PodMetrics:
		sample := cache.Sample{Key: cache.Key{Namespace: m.Namespace, Name: m.Name}, At: m.Timestamp.Unix()}
		sample.Containers = make([]cache.ContainerSample, len(m.Containers))
		for i, container := range m.Containers {
			sample.Containers[i] = cache.ContainerSample{Name: container.Name, Used: kinds.AmountOf(container.Usage)}
			sample.Used = sample.Used.Add(sample.Containers[i].Used)
		}
		return sample, nil
	default:
		return cache.Sample{}, fmt.Errorf("the list holds a %T", o)
	}
}
