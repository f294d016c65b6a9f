package fleet

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// stock are client-go's codecs, with the metrics API's types.
var stock = func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	utilruntime.Must(metricsv1beta1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme)
}()

var codecs = kinds.Serializer(func(f runtime.Framer) runtime.Framer { return gulpingFramer{f} })

var envelopePrefix = []byte(wire.EnvelopePrefix)

const fieldRaw, fieldItems = wire.EnvelopeRaw, wire.ListItems
