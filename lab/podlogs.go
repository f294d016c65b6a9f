package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// logsManifest takes a kind, a name, a namespace and a file.
const logsManifest = `{"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": %q, "metadata": {"name": %q, "namespace": %q},
  "spec": {"logs": [{"logsFile": %[4]q, "previousLogsFile": %[4]q, "follow": true}]}}`

// AppendPodLog adds lines to the log of all of a pod's containers. A moment after the first call, that log
// replaces the one that all pods share.
func (c *Cluster) AppendPodLog(ctx context.Context, namespace, pod string, lines ...string) error {
	path := c.path("pod_" + namespace + "_" + pod + ".log")
	known := exists(path)
	if err := appendLog(path, lines...); err != nil || known {
		return err
	}
	return c.Apply(ctx, fmt.Sprintf(logsManifest, "Logs", pod, namespace, path))
}

// appendLog writes lines in the container runtime's format.
func appendLog(path string, lines ...string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&text, "%s stdout F %s\n", time.Now().UTC().Format(time.RFC3339Nano), line)
	}
	_, err = file.WriteString(text.String())
	return errors.Join(err, file.Close())
}
