package access

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

var widgets = Target{Cluster: "home", Kind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, Resource: "widgets"}

func widget(name string) Target {
	target := widgets
	target.Name = name
	return target
}

func widgetList(items ...string) string {
	return `{"kind": "WidgetList", "metadata": {}, "items": [` + strings.Join(items, ",") + `]}`
}

const widgetA, widgetB = `{"metadata": {"name": "a"}}`, `{"metadata": {"name": "b"}}`

// fetcher turns impersonation on, and has the API server answer every read with a body.
func (w *world) fetcher(ctx context.Context, user, body string) *Fetcher {
	w.set(func() { w.objects = body })
	w.opts.Configs = func(string) (*rest.Config, bool) { return &rest.Config{}, true }
	return w.newCaller(Identity{User: user}, time.Time{}).Rights(ctx).Fetcher()
}

func TestFetchIsMadeOnceInTheCallersName(t *testing.T) {
	inWorld(t, func(w *world) {
		assert.Nil(w, w.rights("ann").Fetcher(), "impersonation is off")
		f := w.fetcher(w.Context(), "ann", widgetList(widgetB, widgetA))
		for range 2 {
			table, err := f.Fetch(widgets)
			require.NoError(w, err)
			assert.Equal(w, 2, table.Count(cache.Range{}))
		}
		table, err := f.Fetch(widget("../../secrets"))
		require.NoError(w, err)
		assert.Zero(w, table.Count(cache.Range{}))
		assert.Equal(w, []string{"ann reads /apis/example.com/v1/widgets"}, w.reviewed())

		f.Forget()
		w.opts.Configs = func(string) (*rest.Config, bool) {
			return &rest.Config{Impersonate: rest.ImpersonationConfig{UserName: "reader"}}, true
		}
		_, err = f.Fetch(widgets)
		assert.Equal(w, code.Forbidden, code.Of(err))
		assert.Empty(w, w.reviewed())
	})
}

func TestOddAnswerIsNoEmptyList(t *testing.T) {
	inWorld(t, func(w *world) {
		whole := widgetList(widgetA, widgetB)
		for _, body := range []string{`{}`, `[]`, `{"kind": "Status"}`, widgetList(`{}`), widgetList(`null`), whole[:len(whole)-1], whole[:len(whole)-2], " "} {
			_, err := w.fetcher(w.Context(), "ann", body).Fetch(widgets)
			assert.Equal(w, errFetchFailed, err, body)
		}
	})
}

func TestLimitsOnFetches(t *testing.T) {
	inWorld(t, func(w *world) {
		f := w.fetcher(w.Context(), "ann", widgetA)
		f.started = maxFetches - 1
		_, err := f.Fetch(widget("a"))
		require.NoError(w, err)
		_, err = f.Fetch(widget("b"))
		assert.Equal(w, errTooManyFetches, err)

		held := w.fetched.budget.Usage().Streams
		ctx, end := context.WithCancel(w.Context())
		large := widgetList(fmt.Sprintf(`{"metadata": {"name": "a"}, "spec": %q}`, strings.Repeat("x", 1<<20)))
		require.NoError(w, w.fetched.reserve("bob", maxUserFetchedBytes-3<<19))
		_, err = w.fetcher(ctx, "bob", large).Fetch(widgets)
		require.NoError(w, err)
		_, err = w.fetcher(ctx, "bob", large).Fetch(widgets)
		assert.Equal(w, errUserFetchedBytes, err)
		_, err = w.fetcher(ctx, "ann", large).Fetch(widgets)
		assert.NoError(w, err, "another user is not held back")
		end()
		synctest.Wait()
		w.fetched.release("bob", maxUserFetchedBytes-3<<19)
		assert.Equal(w, held, w.fetched.budget.Usage().Streams)

		w.set(func() { w.delay = time.Hour })
		f, began := w.fetcher(w.Context(), "ann", widgetA), time.Now()
		for _, name := range []string{"a", "b", "c"} {
			_, err = f.Fetch(widget(name))
			assert.Equal(w, errFetchFailed, err)
		}
		assert.Equal(w, fetchTimeout, time.Since(began), "a silent server is waited for once")
	})
}

func TestFetchesStayWithinTheGatewaysMemory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fetched.budget = memory.NewBudget(12 << 20) // Fetches may fill 3 MiB of that.
		withSpec := func(spec string) string { return widgetList(`{"metadata": {"name": "a"}, "spec": ` + spec + `}`) }
		ctx, end := context.WithCancel(w.Context())
		defer end()
		_, err := w.fetcher(ctx, "ann", withSpec("["+strings.Repeat("0,", 1<<17)+"0]")).Fetch(widgets)
		assert.Equal(w, errFetchMemory, err, "a short text that is large once decoded")

		large := withSpec(`"` + strings.Repeat("x", 900<<10) + `"`)
		f := w.fetcher(ctx, "ann", large)
		_, err = f.Fetch(widgets)
		require.NoError(w, err)
		_, err = w.fetcher(ctx, "bob", large).Fetch(widgets)
		assert.Equal(w, errFetchMemory, err)
		assert.False(w, f.differs(ctx, widgets, f.fetches[widgets]))
		end()
		synctest.Wait()
		assert.Zero(w, w.fetched.budget.Usage().Streams)
	})
}

func TestOnlyChangedObjectsRestartAStream(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fetcher(w.Context(), "ann", widgetList(widgetA, widgetB))
		stream := w.rights("ann")
		_, err := stream.Fetcher().Fetch(widgets)
		require.NoError(w, err)
		w.set(func() { w.objects = widgetList(widgetB, widgetA) })
		assert.False(w, changesWithin(stream, 2*limitRetry))
		w.set(func() { w.objects = widgetList(widgetA) })
		assert.True(w, changesWithin(stream, refetchEvery+time.Second))
		w.set(func() { w.objects, w.refusing = widgetList(widgetA, widgetB), true })
		assert.True(w, changesWithin(stream, refetchEvery+time.Second), "an answer that cannot be confirmed does not stand")
	})
}

func FuzzDecodeList(f *testing.F) {
	f.Add(widgetList(widgetA, widgetB))
	f.Add(`{"items": null, "metadata": {"continue": "next"}, "kind": "List"}`)
	f.Fuzz(func(t *testing.T, body string) {
		d, decoder := &download{target: widgets, packer: &cache.Compressor{}, budget: memory.NewBudget(memory.Unlimited)}, json.NewDecoder(strings.NewReader(body))
		if _, err := d.decodeList(decoder); err == nil {
			require.True(t, json.Valid([]byte(body[:decoder.InputOffset()])))
		}
	})
}

// read answers a request for objects, and notes it among the reviews.
func (w *world) read(r *http.Request) io.Reader {
	w.reviews = append(w.reviews, r.Header.Get("Impersonate-User")+" reads "+r.URL.Path)
	return strings.NewReader(w.objects)
}
