package view_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

func gapsOf(c view.Coverage) (gaps []string) {
	for _, g := range c.Gaps {
		gaps = append(gaps, g.Cluster+" "+string(g.Reason))
	}
	return gaps
}

func TestAGroupHasOnlyTheGapsThatBearOnIt(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one", "two")
	for _, c := range f.Clusters {
		putPods(c)
	}
	v := view.New(f.Store.Snapshot(), view.Options{Rights: confined{access.Everything, map[string][]string{"one": {"a", "b"}, "two": {"a"}}}})
	describe := func(l *view.List, by view.GroupField, key *string) (lines []string, groups []view.Group) {
		groups, err := l.GroupBy(by, key)
		require.NoError(t, err)
		for _, g := range groups {
			usage := g.List.Usage()
			lines = append(lines, fmt.Sprint(*g.Value, " ", usage.Metrics(), " ", gapsOf(usage.Coverage(nil))))
		}
		return lines, groups
	}
	pods := list(t, v, view.All(kinds.Pod), nil, nil)
	byNamespace, _ := describe(pods, view.GroupNamespace, nil)
	require.Equal(t, []string{"a AVAILABLE []", "b PARTIAL [two FORBIDDEN]"}, byNamespace)
	byLabel, clusters := describe(pods, view.GroupClusterLabel, new("name"))
	require.Equal(t, []string{"one PARTIAL [one FORBIDDEN]", "two PARTIAL [two FORBIDDEN]"}, byLabel)
	nested, _ := describe(clusters[0].List, view.GroupNamespace, nil)
	require.Equal(t, []string{"a AVAILABLE []", "b AVAILABLE []"}, nested)
}

func TestEachFigureOfAStalePodIsStale(t *testing.T) {
	f := fakefleet.New(cache.Options{}, "one")
	putPods(f.Clusters[0])
	f.Clusters[0].SetState(cache.Stale, "")
	usage := get(t, look(f), "one:Pod:a:k").Usage()
	for _, figure := range []view.GaugeValue{view.GaugeUsed, view.GaugeRequests, view.GaugeLimits, view.GaugeAllocatable} {
		require.Equal(t, []string{"one STALE"}, gapsOf(usage.Coverage(&figure)), figure)
	}
}
