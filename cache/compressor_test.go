package cache_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
)

func sibling(compressor *cache.Compressor, controller string, labels map[string]string, body []byte) *cache.Record {
	shared := &cache.SharedFields{Load: &cache.Load{Requests: amount(1, 2)}}
	if controller != "" {
		shared.Owners = []cache.Owner{{UID: controller, Controller: true}}
	}
	return compressor.Compress(&cache.Record{Key: &cache.Key{}, SharedFields: shared}, labels, body)
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestBodiesSurviveCompression(t *testing.T) {
	// The sizes lie around the least and the greatest dictionary.
	sizes := rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(0, 5000), rapid.IntRange(65_500, 65_600), rapid.IntRange(0, 300_000))
	common := slices.Concat(noise(0, 3000), bytes.Repeat([]byte("status: ok, "), 5000), noise(1, 240_000))
	rapid.Check(t, func(t *rapid.T) {
		var compressor cache.Compressor
		bodies := map[*cache.Record][]byte{}
		for range rapid.IntRange(1, 8).Draw(t, "objects") {
			body := bytes.Clone(common[rapid.IntRange(0, 100).Draw(t, "offset"):][:sizes.Draw(t, "size")])
			copy(body[rapid.IntRange(0, len(body)).Draw(t, "at"):], rapid.SliceOf(rapid.Byte()).Draw(t, "edit"))
			bodies[sibling(&compressor, rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "controller"), nil, body)] = bytes.Clone(body)
			clear(body)
		}
		for r, want := range bodies {
			if got, err := r.Body(); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%d bytes came back as %d others, %v", len(want), len(got), err)
			}
		}
	})
}

func TestSiblingsShareFieldsOnlyWhenEqual(t *testing.T) {
	var compressor cache.Compressor
	web, body := map[string]string{"app": "web"}, noise(0, 500)
	var family []*cache.Record
	for range 4 {
		family = append(family, sibling(&compressor, "a", web, body))
	}
	if family[2].SharedFields != family[3].SharedFields {
		t.Error("equal siblings do not share their fields")
	}
	if other := sibling(&compressor, "b", web, body); other.Controller().UID != "b" {
		t.Errorf("another family has the controller %+v", other.Controller())
	}
	canary := sibling(&compressor, "a", map[string]string{"app": "canary"}, body)
	if canary.Get("app") != "canary" || family[3].Get("app") != "web" {
		t.Errorf("labels are %q and %q, want canary and web", canary.Get("app"), family[3].Get("app"))
	}
}

func TestSiblingsCostAFractionOfTheirBodies(t *testing.T) {
	const count, size = 2000, 4000
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var compressor cache.Compressor
	// The family starts small, as with a pod that is still pending.
	records := []*cache.Record{sibling(&compressor, "a", nil, noise(0, 100)), sibling(&compressor, "a", nil, noise(0, 100))}
	before := heap()
	for i := range count {
		records = append(records, sibling(&compressor, "a", nil, strconv.AppendInt(noise(0, size), int64(i), 10)))
	}
	if each := (heap() - before) / count; each > size/10 {
		t.Errorf("a sibling of %d incompressible bytes takes %d", size, each)
	}
	runtime.KeepAlive(records)
}

func TestSmallSiblingsDoNotPayForAHugeReferenceBody(t *testing.T) {
	var compressor cache.Compressor
	sibling(&compressor, "a", nil, noise(1, 1<<20))
	small := sibling(&compressor, "a", nil, noise(0, 100))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := small.Body()
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; err != nil || took > 256<<10 {
		t.Errorf("reading 100 bytes allocated %d (%v)", took, err)
	}
}

func TestSharedFieldsAnswerLabelSelectors(t *testing.T) {
	want := map[string]string{"app": "web", "app.kubernetes.io/name": "shop", "empty": ""}
	r := record("a", "1", want)
	if got := maps.Collect(r.Labels()); !maps.Equal(got, want) {
		t.Errorf("labels = %v, want %v", got, want)
	}
	for text, matches := range map[string]bool{"app=web,empty": true, "empty=": true, "!ap": true, "app=we": false, "app notin (web)": false} {
		if selector, err := labels.Parse(text); err != nil || selector.Matches(r.SharedFields) != matches {
			t.Errorf("%q: want %v (%v)", text, matches, err)
		}
	}
}
