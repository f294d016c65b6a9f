package fleet

import (
	"bytes"
	"slices"
	"strings"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/fleetgraph/fleetgraph/cache"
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

// codecs are the stock ones, but decode less of the protobuf that comes in bulk.
var codecs = func() runtime.NegotiatedSerializer {
	media := slices.Clone(stock.SupportedMediaTypes())
	for i := range media {
		if media[i].MediaType == runtime.ContentTypeProtobuf {
			stream := *media[i].StreamSerializer
			stream.Serializer, stream.Framer = eventReader{stream.Serializer}, gulpingFramer{stream.Framer}
			media[i].Serializer, media[i].StreamSerializer = skimmer{media[i].Serializer}, &stream
		}
	}
	return withMedia{stock.WithoutConversion(), media}
}()

type withMedia struct {
	runtime.NegotiatedSerializer
	media []runtime.SerializerInfo
}

// SupportedMediaTypes implements [runtime.NegotiatedSerializer].
func (w withMedia) SupportedMediaTypes() []runtime.SerializerInfo { return w.media }

// skimmer yields a [kinds.Skimmed] for each object of a watch or a list. It leaves all else,
// and every complaint, to the stock serializer.
type skimmer struct{ runtime.Serializer }

// envelopePrefix precedes the [runtime.Unknown] in which the API sends protobuf.
var envelopePrefix = []byte("k8s\x00")

// The numbers of the fields of that envelope, and of any list.
const (
	fieldTypeMeta, fieldRaw   = 1, 2
	fieldListMeta, fieldItems = 1, 2
)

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
	var r wire.Reader
	var meta runtime.TypeMeta
	r.Check(meta.Unmarshal(r.Field(envelope, fieldTypeMeta)))
	encoded := r.Field(envelope, fieldRaw)
	named := meta.GroupVersionKind()
	name, isList := strings.CutSuffix(named.Kind, "List")
	switch kind := kinds.Lookup(cache.Kind{Group: named.Group, Kind: name}); {
	case r.Err != nil || kind == nil || kind.Version != named.Version:
	case isList:
		return skimList(kind, encoded), named
	default:
		if o := kind.DecodePartial(encoded); o != nil {
			return o, named
		}
	}
	return nil, named
}

// skimList returns nil unless it can skim every item.
func skimList(kind *kinds.Kind, encoded []byte) runtime.Object {
	var r wire.Reader
	list := &metainternal.List{}
	for number, value := range r.Fields(encoded) {
		switch number {
		case fieldListMeta:
			r.Check(list.ListMeta.Unmarshal(value))
		case fieldItems:
			item := kind.DecodePartial(value)
			if item == nil {
				return nil
			}
			list.Items = append(list.Items, item)
		}
	}
	if r.Err != nil {
		return nil
	}
	return list
}

// eventReader reads a watch event without copying its object, which the
// watch decodes before it reads on.
type eventReader struct{ runtime.Serializer }

// Decode implements [runtime.Decoder].
func (e eventReader) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	event, ok := into.(*metav1.WatchEvent)
	if !ok {
		return e.Serializer.Decode(data, defaults, into)
	}
	var r wire.Reader
	event.Type, event.Object.Raw = string(r.Field(data, 1)), r.Field(r.Field(data, 2), 1)
	return event, nil, r.Err
}
