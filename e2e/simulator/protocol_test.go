package simulator_test

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/lab"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

const (
	shopPods  = "/api/v1/namespaces/" + sim.Namespace + "/pods"
	streaming = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
)

// compareReads requires the same transcript from both servers, and that it holds what the case is about.
func compareReads(t *testing.T, simulated, actual *rest.Config, media string) {
	for target, about := range map[string]string{
		"/api/v1/pods?limit=70":                                     "page of 20",
		"/api/v1/pods?limit=100":                                    "page of 100",
		"/api/v1/pods?limit=70&resourceVersion=0":                   "page of 300",
		"/api/v1/pods?fieldSelector=status.phase%3DPending":         "*v1.Pod",
		"/api/v1/pods?limit=4&labelSelector=app%3Dcheckout-api":     "page of 2",
		"/api/v1/nodes?limit=3":                                     "*v1.Node",
		"/api/v1/namespaces/absent/pods":                            "page of 0",
		"/apis/batch/v1/cronjobs":                                   "page of 0",
		"/apis/apps/v1/replicasets?limit=7":                         "*v1.ReplicaSet",
		"/api/v1/namespaces/shop":                                   "*v1.Namespace",
		"/apis/apps/v1/namespaces/shop/deployments/checkout-api":    "*v1.Deployment",
		"/api/v1/pods?" + streaming:                                 "initial-events-end",
		shopPods + "?labelSelector=app%3Dcheckout-api&" + streaming: "ADDED",
		"/apis/batch/v1/cronjobs?" + streaming:                      "BOOKMARK *v1.CronJob",
		shopPods + "?watch=true&timeoutSeconds=3":                   "ADDED",
		shopPods + "?watch=true&resourceVersion=2":                  "ERROR 410 Expired",
		shopPods + "?resourceVersion=2&resourceVersionMatch=Exact":  "410 Expired",
		shopPods + "?resourceVersion=999999999":                     "504 Timeout",
		shopPods + "?watch=true&sendInitialEvents=true":             "422 Invalid",
		shopPods + "?resourceVersionMatch=Exact":                    "422 Invalid",
		shopPods + "?continue=nonsense":                             "400 BadRequest",
		shopPods + "?labelSelector=%3D%3D":                          "400 BadRequest",
		shopPods + "?fieldSelector=spec.absent%3D1":                 "400 BadRequest",
		shopPods + "/absent":                                        "404 NotFound",
		"/api/v1/absent":                                            "404 NotFound",
		"/api/v1/namespaces/shop/nodes":                             "404 NotFound",
	} {
		want := transcript(t, actual, media, target)
		assert.Contains(t, want, about, target)
		assert.Equal(t, want, transcript(t, simulated, media, target), target)
	}
	for _, config := range []*rest.Config{simulated, actual} {
		stranger := rest.CopyConfig(config)
		stranger.BearerToken = "wrong"
		assert.Equal(t, "401 Unauthorized", transcript(t, stranger, media, shopPods))
	}
}

func describe(o runtime.Object) string {
	if status, ok := o.(*metav1.Status); ok {
		return fmt.Sprint(status.Code, " ", status.Reason)
	}
	m := o.(metav1.Object)
	if m.GetName() == "" {
		return fmt.Sprintf("%T %v versioned=%t", o, m.GetAnnotations(), m.GetResourceVersion() != "")
	}
	return fmt.Sprintf("%T %s/%s", o, m.GetNamespace(), m.GetName())
}

func describeError(t *testing.T, err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	require.True(t, ok, err)
	return describe(&status.ErrStatus)
}

// transcript describes the answer to a request: every page of a list, or a watch up to its first bookmark.
func transcript(t *testing.T, config *rest.Config, media, target string) string {
	u, err := url.Parse(target)
	require.NoError(t, err)
	query := u.Query()
	request := func() *rest.Request {
		r := clientFor(config, media).CoreV1().RESTClient().Get().AbsPath(u.Path).MaxRetries(0)
		for name := range query {
			r.Param(name, query.Get(name))
		}
		return r
	}
	if query.Has("watch") {
		if !query.Has("timeoutSeconds") {
			query.Set("timeoutSeconds", "30")
		}
		return watchTranscript(t, request())
	}
	var lines []string
	for {
		answer, err := request().Do(t.Context()).Get()
		if err != nil {
			return describeError(t, err)
		}
		page, ok := answer.(metav1.ListInterface)
		if !ok {
			return describe(answer)
		}
		lines = append(lines, fmt.Sprint("page of ", meta.LenList(answer)))
		require.NoError(t, meta.EachListItem(answer, func(o runtime.Object) error {
			lines = append(lines, describe(o))
			return nil
		}))
		query.Set("continue", page.GetContinue())
		if page.GetContinue() == "" {
			return strings.Join(lines, "\n")
		}
	}
}

func watchTranscript(t *testing.T, request *rest.Request) string {
	events, err := request.Watch(t.Context())
	if err != nil {
		return describeError(t, err)
	}
	defer events.Stop()
	var lines []string
	for event := range events.ResultChan() {
		lines = append(lines, string(event.Type)+" "+describe(event.Object))
		if event.Type == watch.Bookmark {
			break
		}
	}
	return strings.Join(lines, "\n")
}

// changePods modifies, deletes and creates a pod.
func changePods(t *testing.T, c *lab.Cluster) {
	client := c.Client.CoreV1().Pods(sim.Namespace)
	list, err := client.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	modified, replaced := &list.Items[0], &list.Items[1]
	modified.Status.Message = "changed"
	_, err = client.UpdateStatus(t.Context(), modified, metav1.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, client.Delete(t.Context(), replaced.Name, *metav1.NewDeleteOptions(0)))
	replaced.Name, replaced.ResourceVersion = "", ""
	_, err = client.Create(t.Context(), replaced, metav1.CreateOptions{})
	require.NoError(t, err)
}

func versions(pods []corev1.Pod) map[string]string {
	byName := map[string]string{}
	for _, pod := range pods {
		byName[pod.Name] = string(pod.UID) + " " + pod.ResourceVersion
	}
	return byName
}

// checkChanges holds a server to the rules for a list and a watch that changes interrupt.
func checkChanges(t *testing.T, config *rest.Config, change func(*testing.T)) {
	client := clientFor(config, runtime.ContentTypeProtobuf).CoreV1().Pods(sim.Namespace)
	list := func(options metav1.ListOptions) *corev1.PodList {
		pods, err := client.List(t.Context(), options)
		require.NoError(t, err)
		return pods
	}
	before, first := list(metav1.ListOptions{}), list(metav1.ListOptions{Limit: 1})
	change(t)
	remainder := list(metav1.ListOptions{Continue: first.Continue})
	assert.Equal(t, first.ResourceVersion, remainder.ResourceVersion)
	held := versions(before.Items)
	assert.Equal(t, held, versions(append(first.Items, remainder.Items...)), "later pages show the moment of the first")

	events, err := client.Watch(t.Context(), metav1.ListOptions{ResourceVersion: before.ResourceVersion, TimeoutSeconds: new(int64(5)), AllowWatchBookmarks: true})
	require.NoError(t, err)
	defer events.Stop()
	seen, last := map[watch.EventType]bool{}, 0
	for event := range events.ResultChan() {
		pod := event.Object.(*corev1.Pod)
		version, err := strconv.Atoi(pod.ResourceVersion)
		require.NoError(t, err)
		require.True(t, version > last || version == last && event.Type == watch.Bookmark, "%s at %d after %d", event.Type, version, last)
		seen[event.Type], last = true, version
		if event.Type == watch.Bookmark {
			continue
		}
		_, known := held[pod.Name]
		require.Equal(t, event.Type != watch.Added, known, "%s %s", event.Type, pod.Name)
		held[pod.Name] = string(pod.UID) + " " + pod.ResourceVersion
		if event.Type == watch.Deleted {
			delete(held, pod.Name)
		}
	}
	assert.Equal(t, versions(list(metav1.ListOptions{}).Items), held, "a resumed watch leads to the present")
	assert.True(t, seen[watch.Added] && seen[watch.Modified] && seen[watch.Deleted], seen)
}
