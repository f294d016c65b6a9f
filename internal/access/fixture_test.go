package access

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

const testGrace = 2 * time.Minute

var listPods = Question{Cluster: "home", Verb: "list", Resource: schema.GroupResource{Resource: "pods"}}

// world is a gate over one cluster, whose API server is this type too. A token is its user's name.
type world struct {
	*testing.T
	*Gate
	cluster *fakefleet.Cluster

	mu sync.Mutex
	// grants holds user/namespace, and reviews the same for each review made.
	grants  map[string]bool
	reviews []string
	// delay is how long each answer takes, and refusing fails every request.
	delay    time.Duration
	refusing bool
	// failure is the error of an authenticator or authorizer, which comes with every refusal.
	failure string
	// objects is the answer to every GET.
	objects string
}

// inWorld runs a test on a fake clock.
func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		fleet := fakefleet.New(cache.Options{}, "home")
		w := &world{T: t, cluster: fleet.Clusters[0], grants: map[string]bool{}}
		w.cluster.Writer.Replace(kinds.RoleBinding, nil, cache.TableStatus{State: cache.TableReady})
		w.cluster.Writer.Commit()
		var err error
		w.Gate, err = New(fleet.Store, w, Options{Mode: ModeKubernetes, Grace: testGrace, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		go w.Gate.Run(t.Context())
		synctest.Wait()
		test(w)
		time.Sleep(time.Hour) // for the reviews under way
	})
}

func (*world) Want(string, cache.Kind, ...string) {}

func (w *world) Client(string) (*rest.Config, *http.Client, error) {
	return &rest.Config{Host: "home.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}, &http.Client{Transport: w}, nil
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, delay, err := w.answer(r)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	if raw, ok := answer.(io.Reader); ok {
		_, err = io.Copy(response, raw)
	} else {
		err = json.NewEncoder(response).Encode(answer)
	}
	return response.Result(), err
}

func (w *world) answer(r *http.Request) (any, time.Duration, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusing {
		return nil, 0, errors.New("connection refused")
	}
	if r.Method == http.MethodGet {
		return w.read(r), w.delay, nil
	}
	if strings.HasSuffix(r.URL.Path, "/tokenreviews") {
		var review authenticationv1.TokenReview
		err := json.NewDecoder(r.Body).Decode(&review)
		review.Status.Authenticated, review.Status.User.Username = !w.grants["revoked "+review.Spec.Token], review.Spec.Token
		if !review.Status.Authenticated {
			review.Status.Error = w.failure
		}
		return review, w.delay, err
	}
	var review authorizationv1.SubjectAccessReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		return nil, 0, err
	}
	claim := review.Spec.User + "/" + review.Spec.ResourceAttributes.Namespace
	w.reviews, review.Status.Allowed = append(w.reviews, claim), w.grants[claim]
	review.Status.EvaluationError = w.failure
	return review, w.delay, nil
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// reviewed returns, sorted, the reviews made since the last call.
func (w *world) reviewed() (claims []string) {
	w.set(func() { claims, w.reviews = w.reviews, nil })
	slices.Sort(claims)
	return claims
}

// bind has the cache show a binding of the user, and the authorizer grant or refuse the namespace.
func (w *world) bind(user, namespace string, grants bool) {
	w.set(func() { w.grants[user+"/"+namespace] = grants })
	record, err := kinds.Custom(kinds.RoleBinding).Encode(&cache.Compressor{}, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
		"metadata": map[string]any{"name": user, "namespace": namespace, "resourceVersion": time.Now().String()},
		"subjects": []any{map[string]any{"kind": "User", "name": user}},
	}})
	require.NoError(w, err)
	w.cluster.Writer.Put(kinds.RoleBinding, record)
	w.cluster.Writer.Commit()
}

// settle waits until a change has dropped verdicts for the last time.
func (*world) settle() { time.Sleep(authorizerLag + 3*followEvery) }

func (w *world) rights(user string) Rights {
	return w.newCaller(Identity{User: user}, time.Time{}).Rights(w.Context())
}

// check makes one operation of one question, and says how long it took.
func (w *world) check(user, namespace string) (allowed bool, took time.Duration, err error) {
	began := time.Now()
	allowed, err = w.rights(user).Check(listPods, cache.Key{Namespace: namespace})
	return allowed, time.Since(began), err
}

func (w *world) allows(user, namespace string) bool {
	allowed, _, err := w.check(user, namespace)
	require.NoError(w, err)
	return allowed
}

func changesWithin(r Rights, d time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return r.AwaitChange(ctx)
}
