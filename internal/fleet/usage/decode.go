package usage

import (
	"bufio"
	"io"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
	"github.com/fleetgraph/fleetgraph/internal/safeerr"
)

var decoder = func() runtime.Decoder {
	scheme := runtime.NewScheme()
	utilruntime.Must(metricsv1beta1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme).UniversalDeserializer()
}()

// readSamples adds a list from the metrics API to a poll.
func readSamples(body *bufio.Reader, of *kinds.Kind, into *cache.Poll) error {
	// The decoder meets any read error again.
	if start, _ := body.Peek(len(wire.EnvelopePrefix)); string(start) != wire.EnvelopePrefix {
		return decodeSamples(body, into)
	}
	if _, err := body.Discard(len(wire.EnvelopePrefix)); err != nil {
		return err
	}
	return streamSamples(body, of == kinds.Pod, into)
}

// decodeSamples reads any list of the metrics API, in any encoding.
func decodeSamples(body io.Reader, into *cache.Poll) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	list, err := runtime.Decode(decoder, data)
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
		return cache.Sample{}, safeerr.Errorf("the list holds a %T", o)
	}
}
