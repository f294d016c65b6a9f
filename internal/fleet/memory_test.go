package fleet

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fleetgraph/fleetgraph/cache"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// The list is 64 MB of Secret values, which packing drops, and it never ends.
func TestListIsPackedAsItArrives(t *testing.T) {
	const objects, size = 256, 256 << 10
	value := strings.Repeat("AAAA", size/3)
	secret := func(i int) string {
		return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "a", "name": "s%d"}, "data": {"k": "%s"}}`, i, value)
	}
	for name, streamed := range map[string]bool{"streamed": true, "paged": false} {
		t.Run(name, func(t *testing.T) {
			f, sent := newFront(t, shared(t)), make(chan struct{})
			f.divert(uriHas("/secrets"), func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				page, _ := strconv.Atoi(r.URL.Query().Get("continue"))
				switch {
				case r.URL.Query().Has("watch") != streamed:
					w.WriteHeader(http.StatusUnprocessableEntity)
					return
				case streamed:
					for i := range objects {
						_, _ = fmt.Fprintf(w, `{"type": "ADDED", "object": %s}`, secret(i))
					}
				case page < objects:
					_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "SecretList", "metadata": {"continue": "%d"}, "items": [%s]}`, page+1, secret(page))
					return
				}
				close(sent)
				hang(w, r)
			})
			r := start(t, kubeconfigOf(t, via(f.config)), func(o *Options) { o.WatchSecrets, o.StallTimeout = true, time.Hour })
			r.awaitState("lab", cache.Ready)
			before := liveHeap()
			r.Want("lab", secrets)
			select {
			case <-sent:
			case <-time.After(patience):
				t.Fatal("the list was not read")
			}
			if grown := liveHeap() - before; grown > objects*size/4 {
				t.Errorf("the heap grew by %d MB", grown>>20)
			}
			if table := r.now("lab").Table(secrets); table.State != cache.TableSyncing || table.Count(cache.Range{}) > 0 {
				t.Errorf("an unfinished list shows: %+v", table.TableStatus)
			}
		})
	}
}
