package live_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func forbid(c *fakefleet.Cluster, kind *kinds.Kind) {
	c.Writer.Replace(kind.GroupKind, nil, cache.TableStatus{State: cache.TableForbidden, Message: "forbidden"})
	c.Writer.Commit()
}

func controlledBy(apiVersion, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: "web", UID: "the-owner", Controller: new(true)}}
}

func TestAWorkloadsHealthInputsAreInItsCoverage(t *testing.T) {
	for _, kind := range []*kinds.Kind{kinds.Pod, kinds.ReplicaSet} {
		inBubble(t, 0, func(t *testing.T, g *gateway) {
			g.Clusters[0].Put(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web"}})
			forbid(g.Clusters[0], kind)
			got := string(g.query(`{
				a: deployments(filter: {health: [DEGRADED]}) { coverage { complete } }
				b: workloads(filter: {nodes: ["n"]}) { coverage { complete } }
				c: problems(filter: {kinds: ["Deployment"]}) { coverage { complete } }
				d: deployments { items { usage { memory { used requests unbounded } } } } }`).Data)
			if strings.Count(got, `"complete":false`) != 3 || !strings.Contains(got, `{"used":null,"requests":null,"unbounded":null}`) {
				t.Errorf("without %s objects: %s", kind.Kind, got)
			}
		})
	}
}

func TestOnlyWhatIsGoneIsDeletedAndWithItsLastState(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		c, other := g.Clusters[0], g.Add("two")
		c.Put(pod("a", "x", "first"), pod("b", "x", ""))
		other.Put(pod("a", "x", ""))
		connected, away := g.mirror(appX, `{ message }`), g.mirror(appX, `{ message }`)
		connected.drain()
		away.drain()
		away.close()
		// The stream pauses after the first change, and so meets the next two together.
		c.Put(pod("b", "x", "changed"))
		<-connected.responses
		c.Put(pod("a", "x", "last"))
		c.Delete(kinds.Pod, key("a"))
		away.connect()
		for _, m := range []*mirror{connected, away} {
			if p := m.step(); p.Changes[0].Type != "DELETED" || string(p.Changes[0].Object) != `{"message":"last"}` {
				t.Errorf("got %s of %s", p.Changes[0].Type, p.Changes[0].Object)
			}
		}
		g.Remove(other)
		expect(t, away, "LEFT")
		forbid(c, kinds.Pod)
		expect(t, away, "LEFT")
	})
}

func TestOnePodOfACustomWorkloadCostsOnePod(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		put := func(i int, message string) {
			p := pod(fmt.Sprint(i), "x", message)
			p.OwnerReferences = controlledBy("argoproj.io/v1alpha1", "Rollout")
			g.Clusters[0].Put(p)
		}
		for i := range 100 {
			put(i, "")
		}
		m := g.mirror(appX, `{ message workload { name } }`)
		m.drain()
		before := g.executions.Load()
		put(7, "changed")
		put(100, "")
		m.drain()
		if g.executions.Load()-before > 4 {
			t.Errorf("two changes took %d executions", g.executions.Load()-before)
		}
	})
}

func TestAFailingExpressionFailsOnlyItsOwnField(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		g.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}})
		r := g.query(`{ clusters { totalCount } pods(filter: {cel: "object.metadata.name > 1"}) { totalCount } }`)
		if string(r.Data) != `{"clusters":{"totalCount":1},"pods":null}` || len(r.Errors) != 1 || r.Errors[0].Path.String() != "pods" {
			t.Errorf("got %s with %v", r.Data, r.Errors)
		}
	})
}
