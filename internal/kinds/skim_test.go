package kinds

import (
	"fmt"
	"math/rand"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/fleetgraph/fleetgraph/cache"
)

// filler draws texts from those that the rules look for, so that random objects reach their branches.
func filler(seed int64) *randfill.Filler {
	words := []string{"", "a", "b", "cpu", "memory", "True", "False", "Ready", "Running", "Pending", "Failed", "Always", "PodScheduled", "CrashLoopBackOff"}
	return randfill.New().RandSource(rand.NewSource(seed)).NilChance(0.4).NumElements(0, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
		},
		func(s *string, c randfill.Continue) { *s = words[c.Intn(len(words))] },
		func(s *corev1.ResourceName, c randfill.Continue) { *s = corev1.ResourceName(words[2+c.Intn(3)]) },
		func(s *corev1.PodPhase, c randfill.Continue) { *s = corev1.PodPhase(words[8+c.Intn(3)]) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { f.SetRawString("{}") },
	)
}

func hot(r *cache.Record) string {
	return fmt.Sprintln(*r.Key, r.UID, r.ResourceVersion, r.Node, r.Status, r.Created, r.Seen, r.Ready, r.Desired, r.Restarts,
		r.Health, r.Activity, r.Terms, r.Owners, r.Load)
}

func TestASkimmedObjectPacksAsAWholeOneDoes(t *testing.T) {
	for _, k := range BuiltIn() {
		for seed := range int64(150) {
			sent := k.New()
			filler(seed).Fill(sent)
			encoded, err := k.marshal(sent)
			require.NoError(t, err)
			skimmed, err := k.Skim(encoded)
			require.NoError(t, err)
			if k == Secret {
				require.Nil(t, skimmed, "a Secret's values would be stored")
				break
			}
			whole := k.New()
			require.NoError(t, k.unmarshal(encoded, whole))
			want, err := k.Pack(new(cache.Packer), whole)
			require.NoError(t, err)
			got, err := k.Pack(new(cache.Packer), skimmed)
			require.NoError(t, err)
			require.Equal(t, hot(want), hot(got), "%s, seed %d", k.Kind, seed)
			unpacked, err := k.Unpack(got)
			require.NoError(t, err)
			whole.GetObjectKind().SetGroupVersionKind(k.WithVersion(k.Version))
			require.Equal(t, whole, unpacked, "%s, seed %d", k.Kind, seed)
		}
	}
}

func TestMasksNameFieldsThatExist(t *testing.T) {
	for message, names := range unread {
		for _, name := range names {
			if field, ok := message.FieldByName(name); !ok || field.Tag.Get("protobuf") == "" {
				t.Errorf("%s has no field %s", message, name)
			}
		}
	}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Args: []string{"-v"}}}}}
	encoded, err := pod.Marshal()
	require.NoError(t, err)
	skimmed, err := Pod.Skim(encoded)
	require.NoError(t, err)
	if got := skimmed.Object.(*corev1.Pod).Spec.Containers; !reflect.DeepEqual(got, []corev1.Container{{Name: "app"}}) {
		t.Errorf("decoded %+v", got)
	}
}

// What a skim accepts may still be broken where it did not look; but then no server would have sent it.
func FuzzSkim(f *testing.F) {
	for seed := range int64(5) {
		pod := new(corev1.Pod)
		filler(seed).Fill(pod)
		encoded, err := pod.Marshal()
		require.NoError(f, err)
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var want, got corev1.Pod
		skimmed, err := Pod.Skim(encoded)
		if err != nil || want.Unmarshal(encoded) != nil {
			return
		}
		require.NoError(t, got.Unmarshal(skimmed.body))
		want.ManagedFields = nil
		require.Equal(t, want, got)
	})
}
