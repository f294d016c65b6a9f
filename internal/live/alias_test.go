package live_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// Objects move between two names of one server as their states and rights change, while a subscriber is there or away.
func TestStreamsFollowTheAliasThatShowsAnObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			g := randomGateway(t)
			defer g.stop()
			change := func() {
				switch c := fakefleet.Pick(t, g.Clusters...); rapid.IntRange(0, 3).Draw(t, "change") {
				case 0:
					c.SetServer("https://server.example", fakefleet.Pick(t, "uid", "uid", "other"))
				case 1:
					c.SetState(fakefleet.Pick(t, cache.Stale, cache.Ready), "changed")
				case 2:
					c.RandomReach(t, kinds.Pod)
				default:
					g.Mutate(t, []*kinds.Kind{kinds.Pod})
				}
			}
			for _, c := range g.Clusters {
				c.SetServer("https://server.example", "uid")
			}
			m := g.mirror("pods(filter: "+fakefleet.Pick(t, `{}`, `{labelSelector: "app=x"}`, `{namespaces: ["a", "b"]}`), `{ name labels }`)
			m.check()
			for range 8 {
				if fakefleet.Pick(t, true, false) {
					change()
				} else {
					m.close()
					change()
					m.connect()
				}
				time.Sleep(10 * time.Second) // A subscription that starts waits twice for a namespace that nobody lists here.
				m.check()
			}
		})
	})
}
