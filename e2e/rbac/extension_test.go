package rbac_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

const (
	extensionGroup = "tenants.example"
	extensionPath  = "/apis/" + extensionGroup + "/v1"
)

var extensionKinds = map[string]string{"projects": "Project", "apps": "App"}

// extension is an aggregated API server that shows each user only their own objects, as OpenShift does
// its projects, and system:masters all. It has cluster-scoped Projects and namespaced Apps.
type extension struct {
	*httptest.Server

	mu sync.Mutex
	// log holds every change. An object's resourceVersion is its place there, from 1.
	log []extensionEvent
}

type extensionEvent struct {
	Type   string                     `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
}

// newExtension starts the server, and registers it with a cluster.
func newExtension(t *testing.T, c *lab.Cluster) *extension {
	t.Helper()
	e, mux := &extension{}, http.NewServeMux()
	mux.HandleFunc("GET "+extensionPath, func(w http.ResponseWriter, _ *http.Request) {
		verbs := metav1.Verbs{"get", "list", "watch"}
		reply(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: extensionGroup + "/v1",
			APIResources: []metav1.APIResource{{Name: "projects", Kind: "Project", Verbs: verbs}, {Name: "apps", Kind: "App", Namespaced: true, Verbs: verbs}},
		})
	})
	for _, scope := range []string{"", "/namespaces/{namespace}"} {
		mux.HandleFunc("GET "+extensionPath+scope+"/{resource}", e.list)
		mux.HandleFunc("GET "+extensionPath+scope+"/{resource}/{name}", e.get)
	}
	e.Server = httptest.NewTLSServer(mux)
	t.Cleanup(e.stop)
	require.NoError(t, c.Apply(t.Context(), fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: tenants, namespace: default}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s}
spec: {group: %[1]s, version: v1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true,
  service: {name: tenants, namespace: default, port: %[2]d}}
`, extensionGroup, e.Listener.Addr().(*net.TCPAddr).Port)))
	h.Eventually(t, func(t h.T) {
		require.Contains(t, h.Kubectl(t, c, "api-resources", "--api-group", extensionGroup), "Project")
	})
	return e
}

func (e *extension) stop() {
	_ = e.Config.Close() // Unlike Close, this does not wait for the watches.
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have left.
}

func refuse(w http.ResponseWriter, status int32, reason metav1.StatusReason) {
	reply(w, int(status), metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: status, Reason: reason})
}

// change adds or deletes a user's object, which is not ready. An App belongs to the Project of its own name.
func (e *extension) change(how, kind, namespace, name string, owner lab.User) {
	e.mu.Lock()
	defer e.mu.Unlock()
	o := &unstructured.Unstructured{Object: h.Vars{
		"apiVersion": extensionGroup + "/v1", "kind": kind, "spec": h.Vars{"owner": owner.Name, "note": "private to " + owner.Name},
		"status": h.Vars{"conditions": []h.Vars{{"type": "Stalled", "status": "True", "reason": "Broken"}, {"type": "Ready", "status": "False", "reason": "Broken"}}},
	}}
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetUID(types.UID(kind + "-" + name))
	o.SetResourceVersion(strconv.Itoa(len(e.log) + 1))
	if kind == "App" {
		o.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: o.GetAPIVersion(), Kind: "Project", Name: name, UID: types.UID("Project-" + name)}})
	}
	e.log = append(e.log, extensionEvent{how, o})
}

func (e *extension) events() []extensionEvent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.log
}

func asksFor(r *http.Request, o *unstructured.Unstructured) bool {
	return o.GetKind() == extensionKinds[r.PathValue("resource")] && slices.Contains([]string{"", o.GetNamespace()}, r.PathValue("namespace"))
}

func maySee(r *http.Request, o *unstructured.Unstructured) bool {
	owner, _, _ := unstructured.NestedString(o.Object, "spec", "owner")
	return owner == r.Header.Get("X-Remote-User") || slices.Contains(r.Header.Values("X-Remote-Group"), "system:masters")
}

// current returns, by name, the objects that a request is about.
func current(r *http.Request, log []extensionEvent) map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, event := range log {
		switch {
		case !asksFor(r, event.Object):
		case event.Type == "DELETED":
			delete(objects, event.Object.GetName())
		default:
			objects[event.Object.GetName()] = event.Object
		}
	}
	return objects
}

func (e *extension) get(w http.ResponseWriter, r *http.Request) {
	switch o := current(r, e.events())[r.PathValue("name")]; {
	case o == nil:
		refuse(w, http.StatusNotFound, metav1.StatusReasonNotFound)
	case !maySee(r, o):
		refuse(w, http.StatusForbidden, metav1.StatusReasonForbidden)
	default:
		reply(w, http.StatusOK, o)
	}
}

// list gives one object to a page, if it is asked for pages.
func (e *extension) list(w http.ResponseWriter, r *http.Request) {
	query, log := r.URL.Query(), e.events()
	if query.Has("watch") {
		e.watch(w, r)
		return
	}
	objects, items, next := current(r, log), []*unstructured.Unstructured{}, ""
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if name > query.Get("continue") && maySee(r, objects[name]) {
			items = append(items, objects[name])
		}
	}
	if query.Has("limit") && len(items) > 1 {
		items, next = items[:1], items[0].GetName()
	}
	reply(w, http.StatusOK, h.Vars{
		"apiVersion": extensionGroup + "/v1", "kind": extensionKinds[r.PathValue("resource")] + "List", "items": items,
		"metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(len(log)), Continue: next},
	})
}

func (e *extension) watch(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("sendInitialEvents") {
		refuse(w, http.StatusUnprocessableEntity, metav1.StatusReasonInvalid)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	for sent, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")); r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		for log := e.events(); sent < len(log); sent++ {
			if o := log[sent].Object; asksFor(r, o) && maySee(r, o) {
				_ = json.NewEncoder(w).Encode(log[sent]) // The client may have left.
			}
		}
		_ = http.NewResponseController(w).Flush()
	}
}
