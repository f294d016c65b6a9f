package live_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func configMap(name string, size int) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: map[string]string{"k": strings.Repeat("v", size)}}
}

// largestPayload drains a mirror, and returns the most bytes of objects in one payload.
func largestPayload(m *mirror) (largest int) {
	for p := m.step(); p != nil; p = m.step() {
		size := 0
		for _, change := range p.Changes {
			size += len(change.Object)
		}
		largest = max(largest, size)
	}
	return largest
}

func TestPayloadsAreBoundedByBytes(t *testing.T) {
	const objects, size, bound = 16, 300 << 10, 2 << 20
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		putAll := func(app string, size int) {
			var all []kinds.Object
			for i := range objects {
				o := configMap(fmt.Sprint(i), size)
				o.Labels = map[string]string{"app": app}
				all = append(all, o)
			}
			g.Clusters[0].Put(all...)
		}
		const list, selection = `configMaps(filter: {labelSelector: "app=x"}`, `{ data }`
		putAll("x", size)
		connected, away := g.mirror(list, selection), g.mirror(list, selection)
		expectAll := func(what string, held int) {
			away.connect()
			for _, m := range []*mirror{connected, away} {
				largest := largestPayload(m)
				require.Positive(t, largest, what)
				require.LessOrEqual(t, largest, bound, what)
				require.Len(t, m.objects, held, what)
				require.Equal(t, 1, m.resets, what)
				m.check()
			}
			away.close()
		}
		away.close()
		expectAll("a snapshot", objects)
		putAll("x", size+1)
		expectAll("changes", objects)
		putAll("x", 1)
		expectAll("changes that shrink", objects)
		putAll("y", size)
		expectAll("objects that grow as they leave, whose size nobody knew", 0)
	})
}

func TestAChangeToOneClusterRendersNothingOfAnother(t *testing.T) {
	const pods = 50
	for name, change := range map[string]func(*gateway){
		"it goes stale": func(g *gateway) { g.Clusters[1].SetState(cache.Stale, "no answer") },
		"it is loaded from Redis": func(g *gateway) {
			w := g.Clusters[1].Writer
			held, _ := w.Snapshot()
			fields := map[string][]byte{}
			for _, op := range cache.NewExporter(nil).Next(held) {
				fields[op.Field] = op.Value
			}
			image, err := cache.DecodeDump(fields)
			require.NoError(t, err)
			w.Follow(image)
			w.EditStatus(func(s *cache.ClusterStatus) { s.State = cache.Stale })
			w.Commit()
		},
		"its log overflows": func(g *gateway) {
			var versions []kinds.Object
			for i := range 300 {
				versions = append(versions, pod("a", "x", fmt.Sprint(i)))
			}
			g.Clusters[1].Put(versions...)
		},
		"it leaves":     func(g *gateway) { g.Remove(g.Clusters[1]) },
		"another joins": func(g *gateway) { g.Add("three").Put(pod("a", "x", "")) },
	} {
		inBubble(t, 100, func(t *testing.T, g *gateway) {
			for i := range pods {
				g.Clusters[0].Put(pod(fmt.Sprint(i), "x", ""))
			}
			g.Add("two").Put(pod("a", "x", ""))
			const selection = `{ message cluster { state } node { name } namespace { pods(first: 0) { totalCount } } }`
			mirrors := []*mirror{g.mirror(appX, selection), g.mirror(`pods(filter: {clusters: ["one"]}`, selection)}
			for _, m := range mirrors {
				m.check()
			}
			before := g.executions.Load()
			change(g)
			rest()
			require.Less(t, g.executions.Load()-before, int64(10), name)
			for _, m := range mirrors {
				m.check()
				require.Equal(t, 1, m.resets, name)
			}
		})
	}
}

func TestAKindIsNoLongerDemandedOnceNoObjectLeadsToIt(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		var wants atomic.Int64
		g.onWant = func(_ string, kind cache.Kind) {
			if kind == kinds.Event.GroupKind {
				wants.Add(1)
			}
		}
		wanted := func() bool {
			rest()
			wants.Store(0)
			time.Sleep(time.Minute)
			synctest.Wait()
			return wants.Load() > 0
		}
		c := g.Clusters[0]
		c.Put(pod("a", "x", ""), pod("b", "x", ""))
		g.mirror(appX, `{ events { totalCount } }`).check()
		require.True(t, wanted())
		c.Delete(kinds.Pod, key("a"))
		require.True(t, wanted())
		c.Put(pod("b", "y", ""))
		require.False(t, wanted())
		c.Put(pod("b", "x", ""))
		require.True(t, wanted())
	})
}

func TestASubscriptionWaitsForAKindOnlyOnce(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		g.Clusters[0].Writer.Drop(kinds.ConfigMap.GroupKind)
		g.Clusters[0].Writer.Commit()
		started := time.Now()
		response := <-g.start(`subscription { configMaps { coverage { gaps { reason } } } }`, nil).responses
		require.Contains(t, string(response.Data), "SYNCING")
		require.Equal(t, 3*time.Second, time.Since(started))
	})
}
