package live_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const youngerThanAnHour = `filter: {cel: "now - object.metadata.creationTimestamp < duration('1h')"}`

func createdNow(name string) *corev1.Pod {
	p := pod(name, "x", "")
	p.CreationTimestamp, p.Spec.NodeName = metav1.Now(), "n"
	return p
}

func TestAChangeStreamFollowsTheClock(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		g.Clusters[0].Put(createdNow("a"))
		connected, away := g.mirror("pods("+youngerThanAnHour, `{ name }`), g.mirror("pods("+youngerThanAnHour, `{ name }`)
		expect(t, connected, "ADDED")
		away.drain()
		away.close()
		time.Sleep(59 * time.Minute)
		expect(t, connected)
		time.Sleep(61 * time.Second)
		expect(t, connected, "LEFT")
		away.connect()
		away.drain()
		away.check()
	})
}

func TestAResumedStreamCatchesUpWithTheClockBehindAnEdge(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		g.Clusters[0].Put(createdNow("a"), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}})
		m := g.mirror(appX, `{ node { pods(`+youngerThanAnHour+`) { totalCount } } }`)
		m.drain()
		m.close()
		time.Sleep(61 * time.Minute)
		m.connect()
		expect(t, m, "MODIFIED")
		m.check()
	})
}

func TestALiveQueryRunsOnlyWhenTheClockChangesItsAnswer(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		g.Clusters[0].Put(createdNow("a"))
		c := g.start(`query @live { pods(`+youngerThanAnHour+`) { totalCount } }`, nil)
		if first := string(c.poll().Data); !strings.Contains(first, ":1") {
			t.Fatalf("at first: %s", first)
		}
		before := g.executions.Load()
		time.Sleep(2 * time.Hour)
		if later := c.poll(); later == nil || !strings.Contains(string(later.Data), ":0") {
			t.Fatalf("two hours later: %v", later)
		}
		if runs := g.executions.Load() - before; runs != 1 {
			t.Errorf("it ran %d times in two hours, want once", runs)
		}
	})
}
