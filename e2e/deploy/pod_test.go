package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/fleetgraph/fleetgraph/e2e/harness"
	"github.com/fleetgraph/fleetgraph/lab"
)

// kubelet does for a pod what a node would, with no container. Three things differ: the volumes lie below a
// temporary directory, the API server has another address, and the gateway listens on free ports of loopback.
type kubelet struct {
	t   *testing.T
	c   *lab.Cluster
	pod corev1.Pod
	// moved rewrites paths and the API server's address.
	moved *strings.Replacer
}

// enter writes a pod's volumes, and returns the variables that a command in its container has.
func enter(t *testing.T, c *lab.Cluster, pod corev1.Pod) (env []string) {
	t.Helper()
	root, container := t.TempDir(), pod.Spec.Containers[0]
	moves := []string{"https://kubernetes.default.svc\n", c.Config.Host + "\n"}
	for _, mount := range container.VolumeMounts {
		moves = append(moves, mount.MountPath, root+mount.MountPath)
	}
	k := kubelet{t, c, pod, strings.NewReplacer(moves...)}
	for _, mount := range container.VolumeMounts {
		require.NoError(t, os.MkdirAll(root+mount.MountPath, 0o700))
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		for _, source := range projections(volume) {
			for name, content := range k.files(source) {
				require.NoError(t, os.WriteFile(filepath.Join(root, mount.MountPath, name), []byte(content), 0o400))
			}
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = k.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		}
		env = append(env, variable.Name+"="+k.moved.Replace(variable.Value))
	}
	return env
}

// run starts a pod's gateway, and returns once the pod's probes pass.
func run(t *testing.T, c *lab.Cluster, pod corev1.Pod) *h.Gateway {
	t.Helper()
	container := pod.Spec.Containers[0]
	require.Equal(t, "serve", container.Args[0])
	flags := slices.Clone(container.Args[1:])
	config := h.Get(t, c, "/api/v1/namespaces/"+pod.Namespace+"/configmaps/fleetgraph").Get(`data.config\.json`).Str
	require.NotEmpty(t, config)
	if gjson.Get(config, "metrics-listen").Exists() {
		flags = append(flags, "--metrics-listen", "127.0.0.1:0")
	}
	g := h.Start(t, enter(t, c, pod), flags...).Ready(t)
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe, container.LivenessProbe} {
		response, err := http.Get(g.URL + probe.HTTPGet.Path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode, probe.HTTPGet.Path)
	}
	return g
}

// requireCheck runs `fleetgraph check` as `kubectl exec` would, until it has this status. It returns the report.
func requireCheck(t *testing.T, c *lab.Cluster, pod corev1.Pod, status int, flags ...string) (report gjson.Result) {
	t.Helper()
	inPod := h.Command{Env: enter(t, c, pod)}
	h.Eventually(t, func(at h.T) {
		report = inPod.Run(t, append([]string{"check", "--output=json"}, flags...)...).JSON(at, status)
	})
	return report
}

func projections(volume corev1.Volume) []corev1.VolumeProjection {
	switch {
	case volume.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: volume.ConfigMap.LocalObjectReference}}}
	case volume.Secret != nil:
		name := corev1.LocalObjectReference{Name: volume.Secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: volume.Secret.Items}}}
	default:
		return volume.Projected.Sources
	}
}

// files returns what one source puts in a volume, by name.
func (k kubelet) files(source corev1.VolumeProjection) map[string]string {
	core, files := k.c.Client.CoreV1(), map[string]string{}
	switch {
	case source.ConfigMap != nil:
		config, err := core.ConfigMaps(k.pod.Namespace).Get(k.t.Context(), source.ConfigMap.Name, metav1.GetOptions{})
		require.NoError(k.t, err)
		for name, text := range config.Data {
			files[name] = k.moved.Replace(text)
		}
	case source.Secret != nil:
		for _, item := range source.Secret.Items {
			files[item.Path] = k.secret(source.Secret.Name)[item.Key]
		}
	case source.ServiceAccountToken != nil:
		token, err := core.ServiceAccounts(k.pod.Namespace).CreateToken(k.t.Context(), k.pod.Spec.ServiceAccountName,
			&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
				BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: k.pod.Name},
			}}, metav1.CreateOptions{})
		require.NoError(k.t, err)
		files[source.ServiceAccountToken.Path] = token.Status.Token
	}
	return files
}

func (k kubelet) secret(name string) map[string]string {
	secret, err := k.c.Client.CoreV1().Secrets(k.pod.Namespace).Get(k.t.Context(), name, metav1.GetOptions{})
	require.NoError(k.t, err)
	values := map[string]string{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values
}
