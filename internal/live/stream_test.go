package live_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func pod(name, app, message string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{NodeName: "n"},
		Status:     corev1.PodStatus{Message: message},
	}
}

func key(name string) cache.Key { return cache.Key{Namespace: "ns", Name: name} }

func inBubble(t *testing.T, logSize int, test func(*testing.T, *gateway)) {
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, logSize, "one")
		defer g.stop()
		test(t, g)
	})
}

func expect(t *testing.T, m *mirror, want ...string) {
	t.Helper()
	if got := m.drain(); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

const appX = `pods(filter: {labelSelector: "app=x"}`

func TestASnapshotComesInBatchesAndEndsWithSynced(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		if p := g.mirror(appX, `{ name }`).step(); !p.Reset || !p.Synced || len(p.Changes) != 0 {
			t.Fatalf("an empty list starts with %+v", p)
		}
		for i := range 1100 {
			g.Clusters[0].Put(pod(fmt.Sprint(i), "x", ""))
		}
		m := g.mirror(appX, `{ name }`)
		var got []string
		for range 3 {
			p := m.step()
			got = append(got, fmt.Sprint(p.Reset, p.Synced, len(p.Changes)))
			g.Clusters[0].Delete(kinds.Pod, key("999"))
		}
		if want := []string{"true false 500", "false false 500", "false true 100"}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		expect(t, m, "DELETED")

		halfway := g.mirror(appX, `{ name }`)
		halfway.step()
		halfway.close()
		halfway.connect()
		halfway.check()
		if halfway.resets != 2 {
			t.Errorf("a cursor from halfway through a snapshot did not start over")
		}
	})
}

func TestEachChangeHasItsType(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		c := g.Clusters[0]
		c.Put(pod("a", "y", ""))
		m := g.mirror(appX, `{ message node { unschedulable } }`)
		expect(t, m)
		c.Put(pod("a", "x", ""))
		expect(t, m, "ADDED")
		c.Put(pod("a", "x", "changed"))
		expect(t, m, "MODIFIED")

		unselected := pod("a", "x", "changed")
		unselected.Status.PodIP = "192.0.2.1"
		c.Put(unselected)
		c.Relist(kinds.Pod)
		if p := m.step(); p != nil {
			t.Fatalf("a change outside the selection sent %+v", p)
		}
		c.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}})
		expect(t, m, "MODIFIED")

		reused := pod("a", "x", "second")
		reused.UID = "another"
		c.Put(reused)
		if p := m.step(); len(p.Changes) != 1 || p.Changes[0].Type != "DELETED" || !strings.Contains(string(p.Changes[0].Object), "changed") {
			t.Fatalf("a reused name starts with %+v", p)
		}
		expect(t, m, "ADDED")
		c.Put(pod("a", "y", ""))
		expect(t, m, "LEFT")

		c.SetState(cache.Stale, "no answer")
		expect(t, m)
		if !strings.Contains(m.coverage, "STALE") {
			t.Errorf("a stale cluster does not show: %s", m.coverage)
		}
	})
}

func TestResumingSendsOnlyTheDifference(t *testing.T) {
	inBubble(t, 20, func(t *testing.T, g *gateway) {
		c := g.Clusters[0]
		c.Put(pod("same", "x", ""), pod("edited", "x", ""), pod("gone", "x", ""))
		m := &mirror{g: g, list: appX, selection: `{ message }`}
		m.load()
		c.Put(pod("same", "x", "away"), pod("same", "x", ""), pod("edited", "x", "1"), pod("edited", "x", "2"), pod("brief", "x", ""), pod("new", "x", ""))
		c.Delete(kinds.Pod, key("brief"))
		c.Delete(kinds.Pod, key("gone"))
		c.SetState(cache.Stale, "no answer")
		c.SetState(cache.Ready, "")
		m.connect()
		expect(t, m, "MODIFIED", "DELETED", "ADDED")
		if m.resets != 0 {
			t.Fatal("it started over")
		}

		foreign := &mirror{g: g, list: `pods(filter: {}`, selection: m.selection, cursor: m.cursor}
		foreign.connect()
		m.close()
		for i := range 50 {
			c.Put(pod("edited", "x", fmt.Sprint(i)))
		}
		m.connect()
		m.check()
		foreign.check()
		if m.resets != 1 || foreign.resets != 1 {
			t.Errorf("resets: %d after the log moved on, %d with another filter's cursor", m.resets, foreign.resets)
		}
		if r := g.start(`subscription { pods(since: "nonsense") { reset } }`, nil).poll(); len(r.Errors) != 1 || !strings.Contains(r.Errors[0].Message, "not a cursor") {
			t.Errorf("a malformed cursor gets %+v", r)
		}
	})
}

func TestASlowReaderGetsMergedChangesThenAResetAndDelaysNobody(t *testing.T) {
	inBubble(t, 150, func(t *testing.T, g *gateway) {
		quick, slow, stuck := g.mirror(appX, `{ message }`), g.mirror(appX, `{ message }`), g.mirror(appX, `{ message }`)
		for _, m := range []*mirror{quick, slow, stuck} {
			m.drain()
		}
		for i := range 400 {
			g.Clusters[0].Put(pod("a", "x", fmt.Sprint(i)))
			if len(quick.drain()) != 1 {
				t.Fatalf("change %d did not reach the quick reader", i)
			}
			if i == 100 {
				// One payload was under way when it stopped reading.
				expect(t, slow, "ADDED", "MODIFIED")
			}
		}
		stuck.check()
		if stuck.resets != 2 {
			t.Errorf("the stuck reader had %d resets", stuck.resets)
		}
	})
}

func TestIdenticalOperationsExecuteOnceAndOnlyForWhatTheyRead(t *testing.T) {
	for _, document := range []string{
		`query @live { ` + appX + `) { items { message } } }`,
		`subscription { ` + appX + `) { changes { object { message } } } }`,
	} {
		inBubble(t, 0, func(t *testing.T, g *gateway) {
			cost := func(p *corev1.Pod, clients []*client) int64 {
				before := g.executions.Load()
				g.Clusters[0].Put(p)
				for _, c := range clients {
					if sent := c.poll() != nil; sent != (p.Labels["app"] == "x") {
						t.Fatalf("sent: %v", sent)
					}
				}
				return g.executions.Load() - before
			}
			var clients []*client
			join := func(n int) {
				for range n {
					clients = append(clients, g.start(document, nil))
					clients[len(clients)-1].poll()
				}
			}
			join(1)
			alone := cost(pod("a", "x", "1"), clients)
			join(30)
			if together, other := cost(pod("a", "x", "2"), clients), cost(pod("b", "y", ""), clients); alone == 0 || together != alone || other != 0 {
				t.Errorf("executions: %d for one subscriber, %d for many, %d for a change elsewhere", alone, together, other)
			}
		})
	}
}

func TestAKindOnDemandIsAwaitedBrieflyAndKeptInUse(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		c, wants := g.Clusters[0], new(atomic.Int64)
		c.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}})
		c.Writer.Drop(kinds.ConfigMap.GroupKind)
		c.Writer.SetTableStatus(kinds.ConfigMap.GroupKind, cache.TableStatus{})
		c.Writer.Commit()
		const query = `{ configMaps { totalCount coverage { gaps { reason } } } }`
		started := time.Now()
		if got := string(g.query(query).Data); !strings.Contains(got, "SYNCING") || time.Since(started) != 3*time.Second {
			t.Errorf("after %v: %s", time.Since(started), got)
		}

		g.onWant = func(string, cache.Kind) {
			if wants.Add(1) == 1 {
				time.AfterFunc(time.Second, func() { c.Relist(kinds.ConfigMap) })
			}
		}
		if got, want := string(g.query(query).Data), `{"configMaps":{"totalCount":1,"coverage":{"gaps":[]}}}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		g.mirror(`configMaps(filter: {}`, `{ name }`).check()
		before := wants.Load()
		time.Sleep(5 * time.Minute)
		synctest.Wait()
		if wants.Load() < before+5 {
			t.Errorf("an idle subscription asked for its kind %d times in five minutes", wants.Load()-before)
		}
	})
}
