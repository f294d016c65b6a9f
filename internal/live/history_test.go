package live_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/history"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func TestStreamsFollowHistory(t *testing.T) {
	inBubble(t, 0, func(t *testing.T, g *gateway) {
		c, recorder := g.Clusters[0], history.NewRecorder(time.Hour, slog.New(slog.DiscardHandler))
		record := func(now time.Time) { g.Store.SetHistory(recorder.Record(g.Store.Snapshot(), now)) }
		record(time.Now())
		c.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}})
		const selection = `{ usage { history(range: "2m") { points { memory { peak } } } } }`
		query, m := g.start(`query @live { clusterNodes { items `+selection+` } }`, nil), g.mirror(`clusterNodes(filter: {}`, selection)
		require.Contains(t, string(query.poll().Data), `[{"memory":null},{"memory":null}]`)
		m.check()

		c.Writer.SetSamples(kinds.Node.GroupKind, cache.NewSamples([]cache.Sample{{Key: cache.Key{Name: "n"}, At: time.Now().Unix(), Used: fakefleet.Amount(1, 7)}}))
		c.Writer.Commit()
		require.Nil(t, query.poll(), "the recorder has not taken the poll yet")
		record(time.Now())
		require.Contains(t, string(query.poll().Data), `[{"memory":null},{"memory":{"peak":7}}]`)
		require.Equal(t, []string{"MODIFIED"}, m.drain())

		// Time alone moves it, and that is in no log.
		m.load()
		m.close()
		record(time.Now().Add(time.Minute))
		require.Contains(t, string(query.poll().Data), `[{"memory":{"peak":7}},{"memory":null}]`)
		m.connect()
		m.check()
	})
}
