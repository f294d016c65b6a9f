package lab_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fleetgraph/fleetgraph/lab"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBareCluster(t *testing.T) {
	c := lab.New(t, lab.Options{APIServerFlags: []string{"--watch-cache=false"}})
	ctx, maps := t.Context(), c.Client.CoreV1().ConfigMaps("default")
	create := func(name string) string {
		created, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		check(t, err)
		return created.ResourceVersion
	}

	t.Run("users are known and have no rights", func(t *testing.T) {
		_, err := kubernetes.NewForConfigOrDie(c.ConfigFor(c.Users[0])).CoreV1().Pods("").List(ctx, metav1.ListOptions{})
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), c.Users[0].Name) {
			t.Errorf("got %v, want a refusal that names the user", err)
		}
	})
	t.Run("compaction expires a watch", func(t *testing.T) {
		old := create("first")
		create("second")
		create("third")
		check(t, c.Compact(ctx))
		watch, err := maps.Watch(ctx, metav1.ListOptions{ResourceVersion: old})
		check(t, err)
		defer watch.Stop()
		if err := apierrors.FromObject((<-watch.ResultChan()).Object); !apierrors.IsResourceExpired(err) {
			t.Errorf("got %v, want 410", err)
		}
	})
	t.Run("the proxy cuts, silences and restores", func(t *testing.T) {
		proxy, config, err := c.Proxy()
		check(t, err)
		defer proxy.Close()
		client := kubernetes.NewForConfigOrDie(config)
		ask := func(limit time.Duration) (timedOut bool, err error) {
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			err = client.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
			return ctx.Err() != nil, err
		}
		proxy.Silence()
		if timedOut, err := ask(300 * time.Millisecond); !timedOut {
			t.Errorf("silenced: got %v, want a timeout", err)
		}
		proxy.Restore()
		_, err = ask(time.Minute)
		check(t, err)
		proxy.Cut()
		if timedOut, err := ask(time.Minute); timedOut || err == nil {
			t.Errorf("cut: got %v, want a broken connection", err)
		}
	})
	t.Run("data outlives the API server", func(t *testing.T) {
		create("kept")
		c.KillAPIServer()
		if _, err := c.Client.ServerVersion(); err == nil {
			t.Error("the killed server answers")
		}
		check(t, c.StartAPIServer(ctx))
		_, err := c.Kubectl(ctx, "get", "configmap", "kept")
		check(t, err)
	})
}

func TestKubeletsServeLogs(t *testing.T) {
	c := lab.New(t, lab.Options{Level: lab.Kubelets})
	ctx := t.Context()
	check(t, c.AddNode(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}))
	check(t, c.Apply(ctx, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
		"spec": {"nodeName": "node", "containers": [{"name": "app", "image": "app"}]}}`))
	check(t, c.AppendPodLog(ctx, "default", "web", "one"))
	_, err := c.Kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=1m", "pod/web")
	check(t, err)
	check(t, c.AppendPodLog(ctx, "default", "web", "two"))
	if log, err := c.Kubectl(ctx, "logs", "web"); log != "one\ntwo\n" {
		t.Errorf("got %q, %v", log, err)
	}
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	_, err := lab.Start(t.Context(), lab.Options{APIServerFlags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v", err)
	}
}

func TestOwnProgramsWin(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(lab.BinVariable, dir)
	check(t, os.WriteFile(filepath.Join(dir, "etcd"), nil, 0o700))
	paths, err := lab.Install(t.Context(), lab.Bare, io.Discard)
	check(t, err)
	if filepath.Dir(paths["etcd"]) != dir || filepath.Dir(paths["kubectl"]) == dir {
		t.Errorf("got %v, want etcd alone from %s", paths, dir)
	}

	t.Setenv(lab.BinVariable, filepath.Join(dir, "missing"))
	if _, err := lab.Install(t.Context(), lab.Bare, io.Discard); err == nil || !strings.Contains(err.Error(), lab.BinVariable) {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}
