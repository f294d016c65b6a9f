package fleet

import (
	"bytes"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// codecs are client-go's, but decode less of the protobuf that comes in bulk.
var codecs = func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	utilruntime.Must(metricsv1beta1.AddToScheme(scheme))
	stock := serializer.NewCodecFactory(scheme).WithoutConversion()
	media := slices.Clone(stock.SupportedMediaTypes())
	for i := range media {
		if media[i].MediaType == runtime.ContentTypeProtobuf {
			media[i].Serializer = skimmer{media[i].Serializer}
		}
	}
	return withMedia{stock, media}
}()

type withMedia struct {
	runtime.NegotiatedSerializer
	media []runtime.SerializerInfo
}

// SupportedMediaTypes implements [runtime.NegotiatedSerializer].
func (w withMedia) SupportedMediaTypes() []runtime.SerializerInfo { return w.media }

// skimmer yields a [kinds.Skimmed] for a watched object and a [podUsage] for a
// list of pods' metrics. It leaves all else, and every complaint, to the stock serializer.
type skimmer struct{ runtime.Serializer }

// envelopePrefix precedes the [runtime.Unknown] in which the API sends protobuf.
var envelopePrefix = []byte("k8s\x00")

var podUsageKind = metricsv1beta1.SchemeGroupVersion.WithKind("PodMetricsList")

// Decode implements [runtime.Decoder].
func (s skimmer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if envelope, ok := bytes.CutPrefix(data, envelopePrefix); ok && into == nil {
		if o, kind := skim(envelope); o != nil {
			return o, &kind, nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}

func skim(envelope []byte) (runtime.Object, schema.GroupVersionKind) {
	var r wireReader
	var meta runtime.TypeMeta
	var encoded []byte
	for number, value := range r.fields(envelope) {
		switch number {
		case 1:
			r.check(meta.Unmarshal(value))
		case 2:
			encoded = value
		}
	}
	named := meta.GroupVersionKind()
	switch kind := kinds.Lookup(named.GroupKind()); {
	case r.err != nil:
	case named == podUsageKind:
		if usage := r.podUsage(encoded); r.err == nil {
			return usage, named
		}
	case kind != nil && kind.Version == named.Version:
		if o, _ := kind.Skim(encoded); o != nil {
			return o, named
		}
	}
	return nil, named
}

// wireReader reads protobuf, and keeps the first fault.
type wireReader struct{ err error }

func (r *wireReader) check(err error) {
	if r.err == nil {
		r.err = err
	}
}

// fields yields a message's strings and inner messages, by their numbers.
func (r *wireReader) fields(message []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, size := protowire.ConsumeTag(rest)
			if size >= 0 {
				rest = rest[size:]
				size = protowire.ConsumeFieldValue(number, kind, rest)
			}
			if size < 0 {
				r.check(protowire.ParseError(size))
				return
			}
			if kind == protowire.BytesType {
				if value, _ := protowire.ConsumeBytes(rest); !yield(number, value) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}
