package cache_test

import (
	"testing"

	"github.com/fleetgraph/fleetgraph/cache"
)

func TestSamplesRankWithTiesInKeyOrder(t *testing.T) {
	samples := cache.NewSamples([]cache.Sample{
		{Key: cache.Key{Name: "c"}, At: 5, Used: amount(1, 9)},
		{Key: cache.Key{Name: "b"}, At: 7, Used: amount(2, 1)},
		{Key: cache.Key{Name: "a"}, At: 6, Used: amount(1, 5)},
	})
	for _, c := range []struct {
		metric     cache.Metric
		descending bool
		want       string
	}{{cache.CPU, false, "acb"}, {cache.CPU, true, "bac"}, {cache.Memory, false, "bac"}, {cache.Memory, true, "cab"}} {
		var got string
		ranking := samples.Ranked(c.metric, c.descending)
		for i := range ranking.Len() {
			got += ranking.Key(i).Name
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	if samples.At.Unix() != 7 {
		t.Errorf("At = %v, want the newest sample's time", samples.At)
	}
}

func TestOutdatedSamples(t *testing.T) {
	r := record("a", "1", nil)
	fresh := cache.NewSamples([]cache.Sample{{Key: *r.Key}})
	if stale := fresh.Outdated("timeout"); stale.State != cache.SamplesStale || stale.Of(r) == nil || fresh.State != cache.SamplesFresh {
		t.Errorf("outdated samples are %+v, and the originals %+v", stale, fresh)
	}
	if none := new(cache.Samples).Outdated("timeout"); none.State != cache.SamplesUnavailable || none.Ranked(cache.CPU, true).Len() != 0 {
		t.Errorf("with no earlier poll: %+v", none)
	}
}
