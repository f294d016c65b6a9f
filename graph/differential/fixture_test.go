//go:build !quick

package differential

import (
	"hash/fnv"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// awkward needs every kind of escaping, and is long enough to be charged for.
const awkward = "quote \" backslash \\ <b>&</b> \x00\x1f\x7f \t\r\n é 世界 \u2028 😀 and enough more to be a long value"

const rbacObjects = `
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: shop, name: web}, rules: [{verbs: [get], apiGroups: [""], resources: [pods]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: "1"}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: shop, name: web}, roleRef: {kind: Role, name: web}, subjects: [{kind: User, name: ann}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web}, roleRef: {kind: ClusterRole, name: web}}`

// variedFleet has objects of every kind in a ready and a stale cluster, and a cluster that was never reached.
func variedFleet(t *testing.T) *fakefleet.Fleet {
	text, err := os.ReadFile("../../resolvers/testdata/objects.yaml")
	require.NoError(t, err)
	catalog := &cache.Catalog{Kinds: map[cache.Kind]cache.ServedKind{
		{Group: "argoproj.io", Kind: "Rollout"}: {Version: "v1alpha1", Resource: "rollouts", Namespaced: true},
		{Group: "example.com", Kind: "Widget"}: {Version: "v1", Resource: "widgets", ShortNames: []string{"w"},
			Columns: []cache.Column{{Name: "Name", Type: "string", JSONPath: ".metadata.name"}}},
	}}
	f := fakefleet.New(cache.Options{}, "east", "west")
	for _, c := range f.Clusters {
		c.Writer.EditStatus(func(s *cache.ClusterStatus) { s.Catalog, s.Version = catalog, "v1.34.1" })
		for _, kind := range kinds.BuiltIn() {
			c.Writer.Replace(kind.GroupKind, nil, cache.TableStatus{State: cache.TableReady})
		}
		for kind := range catalog.Kinds {
			c.Writer.Replace(kind, nil, cache.TableStatus{State: cache.TableReady})
		}
		c.Writer.Replace(cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, nil, cache.TableStatus{State: cache.TableReady})
		for document := range strings.SplitSeq(string(text)+rbacObjects, "\n---\n") {
			var meta metav1.TypeMeta
			require.NoError(t, yaml.Unmarshal([]byte(document), &meta))
			kind := kinds.Of(meta.GroupVersionKind().GroupKind())
			object := kind.New()
			require.NoError(t, yaml.Unmarshal([]byte(document), object))
			if c.Name == "west" {
				object.SetAnnotations(map[string]string{kinds.DisplayNameAnnotation: awkward, awkward: "<"})
			}
			record, err := kind.Encode(&cache.Compressor{}, object)
			require.NoError(t, err)
			c.Writer.Put(kind.GroupKind, record)
		}
		c.Put(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "odd", Labels: map[string]string{"b": "2", "a": "1"}, Finalizers: []string{awkward, ""}},
			Spec:       corev1.PodSpec{NodeName: "gone", Containers: []corev1.Container{{Name: "app", Image: "not \xff UTF-8", Args: []string{awkward}}}},
			Status:     corev1.PodStatus{Phase: corev1.PodFailed, Message: awkward},
		})
		c.SetUsage(kinds.Pod, map[cache.Key]cache.Amount{{Namespace: "shop", Name: "web-1-a"}: fakefleet.Amount(70, 64<<20)})
		c.SetUsage(kinds.Node, map[cache.Key]cache.Amount{{Name: "n1"}: fakefleet.Amount(1, 1<<40)})
	}
	f.Clusters[1].SetState(cache.Stale, awkward)
	f.Store.Add("lost", cache.ClusterStatus{State: cache.Unreachable, Message: awkward})
	f.Store.SetResourceGroups([]*cache.ResourceGroup{{ID: "g", Name: "prod", Description: awkward, CreatedAt: time.Unix(1, 5), Clusters: []string{"east", "none"}}})
	f.Store.SetHistory(history.NewRecorder(history.DefaultRetention, slog.New(slog.DiscardHandler)).Record(f.Store.Snapshot(), time.Now()))
	return f
}

// unreliableRights refuses some questions and panics at others, always the same ones for one salt.
type unreliableRights struct {
	access.Rights
	salt byte
}

func (m unreliableRights) Allows(q access.Question, key cache.Key) bool {
	hash := fnv.New32a()
	_, _ = hash.Write(append([]byte{m.salt}, q.Cluster+q.Verb+q.Resource.String()+key.Namespace+key.Name...))
	if key.Name == "" {
		return hash.Sum32()%5 > 0
	}
	if hash.Sum32()%11 == 0 {
		panic("unreliable")
	}
	return hash.Sum32()%3 > 0
}

// rightsOf returns unreliable rights for every third seed.
func rightsOf(seed int) access.Rights {
	if seed%3 > 0 {
		return access.Everything
	}
	return unreliableRights{Rights: access.Everything, salt: byte(seed)}
}
