package live_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const (
	zoneIsEast = `{where: [{path: "node.labels['zone']", eq: "east"}]}`
	inTheEast  = `pods(filter: ` + zoneIsEast
	noGaps     = `{"gaps":[]}`
)

func nodeIn(zone string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{"zone": zone}}}
}

func withAndWithoutColumns(t *testing.T, test func(*testing.T, *gateway)) {
	for _, withColumns := range []bool{true, false} {
		t.Run(fmt.Sprint("columns=", withColumns), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGatewayWith(t, 0, withColumns, "one")
				defer g.stop()
				test(t, g)
			})
		})
	}
}

func TestAPodEntersTheFilterWhenItsNodeChanges(t *testing.T) {
	withAndWithoutColumns(t, func(t *testing.T, g *gateway) {
		c := g.Clusters[0]
		c.Put(nodeIn("west"), pod("a", "x", ""))
		m, count := g.mirror(inTheEast, `{ name }`), g.start(`query @live { `+inTheEast+`) { totalCount } }`, nil)
		expect(t, m)
		assert.JSONEq(t, `{"pods":{"totalCount":0}}`, string(count.poll().Data))
		c.Put(nodeIn("east"))
		expect(t, m, "ADDED")
		assert.JSONEq(t, `{"pods":{"totalCount":1}}`, string(count.poll().Data))
		c.Put(pod("b", "x", ""))
		expect(t, m, "ADDED")
		c.Put(nodeIn("west"))
		expect(t, m, "LEFT", "LEFT")
	})
}

func TestResumingResetsOnlyIfWhatTheFilterReadsHasChanged(t *testing.T) {
	withAndWithoutColumns(t, func(t *testing.T, g *gateway) {
		c := g.Clusters[0]
		c.Put(nodeIn("east"), pod("a", "x", ""))
		m := g.mirror(inTheEast, `{ name }`)
		for i, away := range []kinds.Object{pod("b", "x", ""), nodeIn("west"), nodeIn("east")} {
			m.drain()
			m.close()
			c.Put(away)
			m.connect()
			m.check()
			assert.Equal(t, 1+i, m.resets)
		}
	})
}

func TestADurationFromNowFollowsTheClock(t *testing.T) {
	withAndWithoutColumns(t, func(t *testing.T, g *gateway) {
		g.Clusters[0].Put(createdNow("a"))
		young := g.mirror(`pods(filter: {where: [{path: "createdAt", gt: "-1h"}]}`, `{ name }`)
		old := g.mirror(`pods(filter: {not: {where: [{path: "createdAt", gt: "-1h"}]}}`, `{ name }`)
		expect(t, young, "ADDED")
		time.Sleep(30 * time.Minute)
		g.Clusters[0].Put(createdNow("b"))
		expect(t, young, "ADDED")
		expect(t, old)
		for range 2 {
			time.Sleep(30*time.Minute + time.Second)
			expect(t, young, "LEFT")
			expect(t, old, "ADDED")
		}
	})
}

func TestAnUnknownResultIsAGapForAsLongAsItsCause(t *testing.T) {
	withAndWithoutColumns(t, func(t *testing.T, g *gateway) {
		const forbidden = `{"gaps":[{"cluster":"one","reason":"FORBIDDEN"}]}`
		c := g.Clusters[0]
		c.Put(nodeIn("east"), pod("a", "x", ""))
		east, others := g.mirror(inTheEast, `{ name }`), g.mirror(`pods(filter: {not: `+zoneIsEast+`}`, `{ name }`)
		want := func(coverage string, changes ...string) {
			t.Helper()
			expect(t, east, changes...)
			expect(t, others)
			require.Equal(t, []string{coverage, coverage}, []string{east.coverage, others.coverage})
		}
		want(noGaps, "ADDED")
		forbid(c, kinds.Node)
		want(forbidden, "LEFT")

		// The gap is there while any pod's result is unknown.
		c.Put(pod("b", "x", ""))
		c.Delete(kinds.Pod, key("a"))
		want(forbidden)
		c.Delete(kinds.Pod, key("b"))
		want(noGaps)
		c.Put(pod("c", "x", ""))
		want(forbidden)

		east.close()
		east.connect()
		want(forbidden)
		c.Relist(kinds.Node)
		want(noGaps, "ADDED")
		c.Put(nodeIn("west"))
		expect(t, others, "ADDED")
	})
}
