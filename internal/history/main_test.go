package history

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

// clusterName has what a key must not take for its own syntax.
const clusterName = "eu:{1}"

var (
	shop = Subject{clusterName, kinds.Namespace.GroupKind, cache.Key{Name: "shop"}}
	web  = Subject{clusterName, kinds.Deployment.GroupKind, cache.Key{Namespace: "shop", Name: "web"}}
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

// fixture is a recorder on a fake clock, over a cluster with the Deployment web and two ReplicaSets of it.
type fixture struct {
	*fakefleet.Cluster
	*Recorder
	store *cache.Store
	now   time.Time
}

func newFixture(retention time.Duration) *fixture {
	f := fakefleet.New(cache.Options{}, clusterName)
	r := &fixture{f.Clusters[0], NewRecorder(retention, slog.New(slog.DiscardHandler)), f.Store, noon}
	r.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &appsv1.Deployment{ObjectMeta: meta("web", "", "")})
	for _, name := range []string{"web-0", "web-1"} {
		r.Put(&appsv1.ReplicaSet{ObjectMeta: meta(name, "Deployment", "web")})
	}
	r.wait(0)
	return r
}

func meta(name, ownerKind, owner string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}
	if owner != "" {
		version := map[string]string{"Rollout": "argoproj.io/v1", "Job": "batch/v1", "CronJob": "batch/v1"}[ownerKind]
		if version == "" {
			version = "apps/v1"
		}
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: ownerKind, Name: owner, UID: types.UID(owner), Controller: new(true)}}
	}
	return m
}

// pod requests so many millicores, and as many bytes.
func pod(m metav1.ObjectMeta, requests int64, phase corev1.PodPhase) *corev1.Pod {
	list := corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(requests, "m")), "memory": resource.MustParse(fmt.Sprint(requests))}
	p := &corev1.Pod{ObjectMeta: m, Status: corev1.PodStatus{Phase: phase}}
	p.Spec.Containers = []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: list}}}
	if phase == corev1.PodRunning {
		p.Spec.NodeName = "n1"
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	}
	return p
}

func (r *fixture) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.Record(r.store.Snapshot(), r.now)
}

// poll publishes what objects use, in millicores and as many bytes, as measured at a time.
func (r *fixture) poll(kind *kinds.Kind, at time.Time, used map[string]int64) {
	// Something else runs too, so that no poll is empty.
	samples := []cache.Sample{{Key: cache.Key{Namespace: "other", Name: "other"}, At: at.Unix()}}
	for name, n := range used {
		key := cache.Key{Name: name}
		if kind.Namespaced {
			key.Namespace = "shop"
		}
		samples = append(samples, cache.Sample{Key: key, At: at.Unix(), Used: fakefleet.Amount(n, n)})
	}
	r.Writer.SetSamples(kind.GroupKind, cache.NewSamples(samples))
	r.Writer.Commit()
	r.wait(0)
}

func free(int) bool { return true }

func (r *fixture) series(t require.TestingT, of Subject, span string) *Series {
	history := r.current()
	w, err := history.Window(&span, nil)
	require.NoError(t, err)
	return history.Series(of, w, free)
}
