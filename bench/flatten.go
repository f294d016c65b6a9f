package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// This file reads a simulated fleet with client-go and writes it as flat tables, with what edges lead to joined in.
// It shares no code with the gateway, so SQL over those tables is an independent source of answers.

const addressAnnotation = "cni.projectcalico.org/podIP"

// flatTable is a table that begins with placeColumns.
type flatTable struct {
	name string
	// texts and then numbers name its other columns, and indexes holds the columns of each of SQLite's further indexes.
	texts, numbers string
	indexes        []string
}

var flatTables = []flatTable{
	{"pods", "app team ip annotated_ip phase status qos repository node zone workload_kind workload",
		"restarts created grace init_containers privileged budgets gpus cpu_used memory_used memory_requests memory_limits",
		[]string{"app", "team", "ip", "annotated_ip", "phase", "status", "repository", "zone", "workload", "restarts", "created", "grace", "gpus"}},
	{"workloads", "kind team", "degraded budgets memory_used", []string{"degraded", "budgets", "memory_used"}},
	{"nodes", "zone kubelet", "memory_requests memory_allocatable", []string{"kubelet"}},
	{"services", "team", "ready_pods", []string{"ready_pods"}},
	{"configmaps", "team", "pods", []string{"pods"}},
	{"events", "", "last_seen", []string{"last_seen"}},
	{"names", "kind", "", nil},
}

func (t flatTable) path(dir string) string { return filepath.Join(dir, t.name+".csv") }

// flatten writes each of flatTables into the source's directory, in the default order. No cell needs quoting.
func (s *source) flatten(ctx context.Context) error {
	writers := map[string]*bufio.Writer{}
	for _, t := range flatTables {
		file, err := os.Create(t.path(s.dir))
		if err != nil {
			return err
		}
		defer file.Close()
		writers[t.name] = bufio.NewWriter(file)
	}
	clusters := make([]*flatCluster, len(s.remotes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU() + 1)
	for i, r := range s.remotes {
		clusters[i] = &flatCluster{remote: r, tables: map[string][]byte{}}
		group.Go(func() error { return clusters[i].read(ctx) })
	}
	err := group.Wait()
	for name, w := range writers {
		for _, c := range clusters {
			_, _ = w.Write(c.tables[name]) // Flush reports it.
		}
		err = errors.Join(err, w.Flush())
	}
	return err
}

type objectKey struct{ namespace, name string }

// flatWorkload is what a workload's pods say of it.
type flatWorkload struct {
	objectKey
	kind, team                  string
	degraded, ready, memoryUsed int64
}

// flatCluster gathers one cluster's rows.
type flatCluster struct {
	remote
	// tables holds the CSV of each table.
	tables map[string][]byte

	zones map[string]string
	usage map[objectKey]use
	// budgets, mounts and requested are by app, by ConfigMap and by node.
	budgets, mounts map[objectKey]int64
	requested       map[string]int64
	// apps holds the workloads by app, and workloads in order.
	apps      map[objectKey]*flatWorkload
	workloads []*flatWorkload
}

func (c *flatCluster) add(table string, at objectKey, texts []string, numbers ...int64) {
	line := c.tables[table]
	line = append(line, c.name+","+at.namespace+","+at.name...)
	for _, text := range texts {
		line = append(append(line, ','), text...)
	}
	for _, number := range numbers {
		line = strconv.AppendInt(append(line, ','), number, 10)
	}
	c.tables[table] = append(line, '\n')
}

func (c *flatCluster) addName(kind string, at objectKey) { c.add("names", at, []string{kind}) }

// read fills the tables. In a simulated cluster, a workload is named by its pods' label app, and its Service and its
// disruption budget are named alike and select that label.
func (c *flatCluster) read(ctx context.Context) (err error) {
	c.usage, c.budgets, c.mounts = map[objectKey]use{}, map[objectKey]int64{}, map[objectKey]int64{}
	c.requested, c.apps = map[string]int64{}, map[objectKey]*flatWorkload{}
	nodes, err := c.kube.CoreV1().Nodes().List(ctx, cachedList)
	if err != nil {
		return err
	}
	c.zones = map[string]string{}
	for _, node := range nodes.Items {
		c.zones[node.Name] = node.Labels[corev1.LabelTopologyZone]
	}
	samples, err := c.metrics.MetricsV1beta1().PodMetricses("").List(ctx, cachedList)
	if err != nil {
		return err
	}
	for i, sample := range samples.Items {
		c.usage[objectKey{sample.Namespace, sample.Name}] = useOf(&samples.Items[i])
	}
	if err := c.eachObject(ctx, kinds.PodDisruptionBudget, func(at objectKey, _ string) { c.budgets[at]++ }); err != nil {
		return err
	}
	if err := c.readPods(ctx); err != nil {
		return err
	}
	for _, w := range c.workloads {
		c.add("workloads", w.objectKey, []string{w.kind, w.team}, w.degraded, c.budgets[w.objectKey], w.memoryUsed)
		c.addName(w.kind, w.objectKey)
	}
	for _, node := range nodes.Items {
		at := objectKey{name: node.Name}
		c.add("nodes", at, []string{c.zones[node.Name], node.Status.NodeInfo.KubeletVersion}, c.requested[node.Name], node.Status.Allocatable.Memory().Value())
		c.addName(kinds.Node.Kind, at)
	}
	err = errors.Join(
		c.eachObject(ctx, kinds.Service, func(at objectKey, team string) { c.add("services", at, []string{team}, c.apps[at].ready) }),
		c.eachObject(ctx, kinds.ConfigMap, func(at objectKey, team string) { c.add("configmaps", at, []string{team}, c.mounts[at]) }),
		c.readEvents(ctx),
	)
	*c = flatCluster{tables: c.tables} // The rest is not needed again, and a fleet has a hundred of them.
	return err
}

// eachObject visits the objects of a kind, with their label team, and adds their names.
func (c *flatCluster) eachObject(ctx context.Context, kind *kinds.Kind, visit func(at objectKey, team string)) error {
	return c.list(ctx, kind, "", "", func(o *metav1.ObjectMeta) {
		at := objectKey{o.Namespace, o.Name}
		c.addName(kind.Kind, at)
		visit(at, o.Labels["team"])
	})
}

func (c *flatCluster) readEvents(ctx context.Context) error {
	events, err := c.kube.CoreV1().Events("").List(ctx, cachedList)
	if err != nil {
		return err
	}
	for _, event := range events.Items {
		c.add("events", objectKey{event.Namespace, event.Name}, nil, event.LastTimestamp.Unix())
	}
	return nil
}

func (c *flatCluster) readPods(ctx context.Context) error {
	for options := (metav1.ListOptions{Limit: 500}); ; {
		pods, err := c.kube.CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return err
		}
		for i := range pods.Items {
			c.addPod(&pods.Items[i])
		}
		options.Continue = pods.Continue
		if options.Continue == "" {
			return nil
		}
	}
}

func (c *flatCluster) addPod(pod *corev1.Pod) {
	at, w, status := objectKey{pod.Namespace, pod.Name}, c.workloadOf(pod), statusOf(pod)
	var restarts, privileged, gpus, requests, limits int64
	ready := pod.Status.Phase == corev1.PodRunning
	for _, s := range pod.Status.ContainerStatuses {
		restarts, ready = restarts+int64(s.RestartCount), ready && s.Ready
	}
	// No simulated init container asks for more than the containers do.
	for _, container := range pod.Spec.Containers {
		requests, limits = requests+container.Resources.Requests.Memory().Value(), limits+container.Resources.Limits.Memory().Value()
		gpus += container.Resources.Requests.Name(sim.GPU, "").Value()
		if security := container.SecurityContext; security != nil && ptr.Deref(security.Privileged, false) {
			privileged = 1
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			c.mounts[objectKey{pod.Namespace, volume.ConfigMap.Name}]++
		}
	}
	used := c.usage[at]
	w.memoryUsed += int64(used.memory.sum)
	switch {
	case ready:
		w.ready++
	case status == "Pending", status == "CrashLoopBackOff":
		w.degraded = 1
	}
	if pod.Status.Phase != corev1.PodSucceeded {
		c.requested[pod.Spec.NodeName] += requests
	}
	c.add("pods", at, []string{
		pod.Labels["app"], pod.Labels["team"], pod.Status.PodIP, pod.Annotations[addressAnnotation], string(pod.Status.Phase), status,
		string(pod.Status.QOSClass), repositoryOf(pod), pod.Spec.NodeName, c.zones[pod.Spec.NodeName], w.kind, w.name,
	}, restarts, pod.CreationTimestamp.Unix(), *pod.Spec.TerminationGracePeriodSeconds, int64(len(pod.Spec.InitContainers)), privileged,
		c.budgets[w.objectKey], gpus, int64(used.cpu.sum*1e9), int64(used.memory.sum), requests, limits)
	c.addName(kinds.Pod.Kind, at)
}

func (c *flatCluster) workloadOf(pod *corev1.Pod) *flatWorkload {
	at := objectKey{pod.Namespace, pod.Labels["app"]}
	if c.apps[at] == nil {
		owner := metav1.GetControllerOf(pod)
		w := &flatWorkload{objectKey: at, kind: owner.Kind, team: pod.Labels["team"]}
		if owner.Kind == kinds.ReplicaSet.Kind {
			w.kind = kinds.Deployment.Kind
			c.addName(owner.Kind, objectKey{pod.Namespace, owner.Name})
		}
		c.apps[at], c.workloads = w, append(c.workloads, w)
	}
	return c.apps[at]
}

// statusOf returns kubectl's STATUS column, for the states that simulated pods have.
func statusOf(pod *corev1.Pod) string {
	for _, s := range pod.Status.ContainerStatuses {
		switch {
		case s.State.Waiting != nil:
			return s.State.Waiting.Reason
		case s.State.Terminated != nil:
			return s.State.Terminated.Reason
		}
	}
	return string(pod.Status.Phase)
}

// repositoryOf returns the image of a pod's first container, less its tag.
func repositoryOf(pod *corev1.Pod) string {
	repository, _, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	return repository
}
