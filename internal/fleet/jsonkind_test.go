package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// sprocket is the Go type of a custom resource. It has no protobuf methods.
type sprocket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size int32 `json:"size"`
	} `json:"spec"`
}

func (s *sprocket) DeepCopyObject() runtime.Object {
	copied := *s
	s.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

var sprockets = kinds.Register(kinds.New(kinds.Kind{
	GroupKind: cache.Kind{Group: "typed.example", Kind: "Sprocket"},
	Version:   "v1beta1", Resource: "sprockets", Codec: kinds.JSON,
}, kinds.Rules[*sprocket]{
	HotFields: func(s *sprocket, r *cache.Record) { r.Desired = s.Spec.Size },
}))

func TestABuiltInKindWithTheJSONCodecIsListedAndWatched(t *testing.T) {
	c := shared(t)
	kind := sprockets.GroupKind
	install(t, c, crd(kind, "Cluster", "v1", "v1beta1"), kind.WithVersion("v1"), "a")
	r := start(t, c.Kubeconfig)
	r.Want("lab", kind)
	r.awaitNames(kind, "", "a")

	kubectl(t, c, "patch", crdName(kind), "a", "--type=merge", `--patch={"spec": {"size": 7}}`)
	key := cache.Key{Name: "a"}
	table := r.await("lab", "the hot field", func(c *cache.Cluster) bool { return c.Table(kind).Get(key).Desired == 7 }).Table(kind)
	assert.Equal(t, "v1beta1", table.Checkpoint.APIVersion, "the Go type's version, though the cluster prefers v1")
	o, err := sprockets.Decode(table.Get(key))
	require.NoError(t, err)
	assert.EqualValues(t, 7, o.(*sprocket).Spec.Size)
}
