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
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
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

// fixture is an authorizer over one cluster, and that cluster's API server.
type fixture struct {
	*testing.T
	*Authorizer
	cluster *fakefleet.Cluster

	mu sync.Mutex
	// grants holds user/namespace, and reviews the same for each review made.
	grants  map[string]bool
	reviews []string
	// delay is how long each answer takes, and refusing fails every request.
	delay    time.Duration
	refusing bool
	// failure is the error of an authorizer, which comes with every refusal.
	failure string
	// objects is the answer to every GET.
	objects string
}

// withFixture runs a test on a fake clock.
func withFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		fleet := fakefleet.New(cache.Options{}, "home")
		f := &fixture{T: t, cluster: fleet.Clusters[0], grants: map[string]bool{}}
		f.cluster.Writer.Replace(kinds.RoleBinding.GroupKind, nil, cache.TableStatus{State: cache.TableReady})
		f.cluster.Writer.Commit()
		var err error
		f.Authorizer, err = NewAuthorizer(fleet.Store, f, Options{Mode: ModeKubernetes, Grace: testGrace, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		go f.Authorizer.Run(t.Context())
		synctest.Wait()
		test(f)
		time.Sleep(time.Hour) // for the reviews under way
	})
}

func (*fixture) Want(string, cache.Kind, ...string) {}

func (f *fixture) Client(string) (*rest.Config, *http.Client, error) {
	return &rest.Config{Host: "home.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}, &http.Client{Transport: f}, nil
}

func (f *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, delay, err := f.answer(r)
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

func (f *fixture) answer(r *http.Request) (any, time.Duration, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusing {
		return nil, 0, errors.New("connection refused")
	}
	if r.Method == http.MethodGet {
		return f.read(r), f.delay, nil
	}
	var review authorizationv1.SubjectAccessReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		return nil, 0, err
	}
	claim := review.Spec.User + "/" + review.Spec.ResourceAttributes.Namespace
	f.reviews, review.Status.Allowed = append(f.reviews, claim), f.grants[claim]
	review.Status.EvaluationError = f.failure
	return review, f.delay, nil
}

func (f *fixture) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

// reviewed returns, sorted, the reviews made since the last call.
func (f *fixture) reviewed() (claims []string) {
	f.set(func() { claims, f.reviews = f.reviews, nil })
	slices.Sort(claims)
	return claims
}

// bind has the cache show a binding of the user, and the authorizer grant or refuse the namespace.
func (f *fixture) bind(user, namespace string, grants bool) {
	f.set(func() { f.grants[user+"/"+namespace] = grants })
	record, err := kinds.RoleBinding.Encode(&cache.Compressor{}, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
		"metadata": map[string]any{"name": user, "namespace": namespace, "resourceVersion": time.Now().String()},
		"subjects": []any{map[string]any{"kind": "User", "name": user}},
	}})
	require.NoError(f, err)
	f.cluster.Writer.Put(kinds.RoleBinding.GroupKind, record)
	f.cluster.Writer.Commit()
}

// settle waits until a change has dropped decisions for the last time.
func (*fixture) settle() { time.Sleep(authorizerLag + 3*rbacPollInterval) }

func (f *fixture) rights(user string) Rights {
	return f.NewCaller(Identity{User: user}).Rights(f.Context())
}

// check makes one operation of one question, and says how long it took.
func (f *fixture) check(user, namespace string) (allowed bool, took time.Duration, err error) {
	began := time.Now()
	allowed, err = f.rights(user).Check(listPods, cache.Key{Namespace: namespace})
	return allowed, time.Since(began), err
}

func (f *fixture) allows(user, namespace string) bool {
	allowed, _, err := f.check(user, namespace)
	require.NoError(f, err)
	return allowed
}

func changesWithin(r Rights, d time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return r.AwaitChange(ctx)
}
