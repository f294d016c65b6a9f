package cache_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

var (
	pods  = cache.Kind{Kind: "Pod"}
	ready = cache.TableStatus{State: cache.TableReady}
)

func quantity(text string) cache.Quantity { return cache.NewQuantity(resource.MustParse(text)) }

func amount(cpu, memory int) cache.Amount {
	return cache.Amount{quantity(fmt.Sprint(cpu)), quantity(fmt.Sprint(memory))}
}

// record returns a plain object whose UID is its name.
func record(name, version string, labels map[string]string) *cache.Record {
	draft := &cache.Record{Key: &cache.Key{Namespace: "ns", Name: name}, SharedFields: &cache.SharedFields{}, UID: name, ResourceVersion: version}
	return new(cache.Compressor).Compress(draft, labels, []byte(name))
}

func newCluster(opts cache.Options) (*cache.Writer, func() *cache.Cluster) {
	store := cache.NewStore(opts)
	return store.Add("c", cache.ClusterStatus{}), func() *cache.Cluster { return store.Snapshot().Cluster("c") }
}
