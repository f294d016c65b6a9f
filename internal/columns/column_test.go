package columns_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/columns"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
	"github.com/fleetgraph/fleetgraph/internal/value"
)

// pods is a table of pods, whose value is a label.
type pods struct {
	*fakefleet.Fleet
	evaluated int
}

func (p *pods) put(name int, label string) {
	p.Clusters[0].Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprintf("%05d", name), Labels: map[string]string{"v": label}}})
}

func (p *pods) chunks() []*cache.Chunk {
	return p.Store.Snapshot().Clusters[0].Table(kinds.Pod.GroupKind).Chunks()
}

// topicOf is the one dependency of a record.
func topicOf(label string) cache.Topic {
	return cache.KeyTopic("one", kinds.Node.GroupKind, cache.Key{Name: label})
}

// update returns the updated column, having checked all of its values and bounds.
func (p *pods) update(t *testing.T, old columns.Column, touched *columns.Touched) columns.Column {
	p.evaluated = 0
	chunks := p.chunks()
	c, err := old.Update(chunks, touched, func(r *cache.Record) (value.Value, columns.Dependencies, error) {
		p.evaluated++
		return value.OfName(r.Get("v")), columns.DependenciesOf([]cache.Topic{topicOf(r.Get("v"))}), nil
	})
	require.NoError(t, err)
	for i, chunk := range chunks {
		segment := c.Segment(i)
		var labels []string
		for row, r := range chunk.Records {
			if segment.At(row) != value.OfName(r.Get("v")) {
				t.Fatalf("%s has the value %v", r.Name, segment.At(row))
			}
			labels = append(labels, r.Get("v"))
		}
		require.Equal(t, slices.Contains(labels, ""), segment.HasAbsent)
		require.Equal(t, slices.Max(labels), segment.Max.Text)
	}
	return c
}

func TestAColumnEvaluatesOnlyWhatChanged(t *testing.T) {
	random := rand.New(rand.NewPCG(testseed.Vary[uint64](1), 1))
	p, labels := &pods{Fleet: fakefleet.New(cache.Options{}, "one")}, map[int]string{}
	label := func() string { return []string{"", "x", "y", fmt.Sprint(random.IntN(300))}[random.IntN(4)] }
	for name := 0; name < 4000; name += 2 {
		labels[name] = label()
		p.put(name, labels[name])
	}
	c := p.update(t, columns.Column{}, &columns.Touched{})
	require.Equal(t, len(labels), p.evaluated)
	require.Greater(t, len(p.chunks()), 3)

	for range 60 {
		changed := map[int]bool{}
		for name, steps := random.IntN(4000), random.IntN(40); steps > 0; steps-- {
			name = []int{name + 1, name + 1, random.IntN(4000)}[random.IntN(3)]
			if _, exists := labels[name]; exists && random.IntN(2) == 0 {
				p.Clusters[0].Delete(kinds.Pod, cache.Key{Namespace: "a", Name: fmt.Sprintf("%05d", name)})
				delete(labels, name)
				delete(changed, name)
				continue
			}
			labels[name], changed[name] = label(), true
			p.put(name, labels[name])
		}
		touched, dependency := &columns.Touched{}, label()
		touched.Add(topicOf(dependency))
		for name, l := range labels {
			if l == dependency {
				changed[name] = true
			}
		}
		c = p.update(t, c, touched)
		require.Equal(t, len(changed), p.evaluated)
	}
}

func TestAColumnOfLargeDistinctValuesIsRefused(t *testing.T) {
	p := &pods{Fleet: fakefleet.New(cache.Options{}, "one")}
	for name := range 100 {
		p.put(name, "")
	}
	_, err := columns.Column{}.Update(p.chunks(), &columns.Touched{}, func(r *cache.Record) (value.Value, columns.Dependencies, error) {
		return value.OfText(strings.Repeat(r.Name, 1000)), "", nil
	})
	require.ErrorIs(t, err, columns.ErrTooLarge)
}

func TestTheCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	const budget = 100_000
	c := columns.NewCache[int, bool](budget)
	use := func(key int) (known bool) {
		c.Use(key, func(built *bool) int {
			known, *built = *built, true
			return budget / 10
		})
		return known
	}
	for key := 1; key <= 1000; key++ {
		require.Equal(t, key > 1, use(0))
		require.False(t, use(key))
		require.LessOrEqual(t, c.Bytes(), int64(budget))
	}
	require.True(t, use(999))
	require.False(t, use(1))
}
