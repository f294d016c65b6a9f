package main

import (
	"context"
	"fmt"
	"log"
	"sync"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	metrics "k8s.io/metrics/pkg/client/clientset/versioned"

	"github.com/fleetgraph/fleetgraph/lab"
)

const (
	// replicas is the number of pods to a template.
	replicas    = 10
	podsPerNode = 50
)

// cluster is a lab cluster with clients that speak protobuf, uncompressed, and have no rate limit.
type cluster struct {
	*lab.Cluster
	kube    *kubernetes.Clientset
	metrics *metrics.Clientset
}

// population says what a cluster holds.
type population struct {
	templates, namespaces int
	// bare leaves out controllers and statuses, which halves the writes.
	bare bool
	seed int
}

func (p population) nodes() int { return (p.templates*replicas-1)/podsPerNode + 1 }

func appName(i int) string { return fmt.Sprint("service-", i) }

// startCluster returns a filled cluster, which the caller must stop.
func startCluster(ctx context.Context, name string, level lab.Level, p population) (*cluster, error) {
	log.Printf("starting %s with %d pods", name, p.templates*replicas)
	started, err := lab.Start(ctx, lab.Options{Name: name, Level: level})
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(started.Config)
	// Compression only costs time on loopback.
	config.ContentType, config.DisableCompression = runtime.ContentTypeProtobuf, true
	c := &cluster{started, kubernetes.NewForConfigOrDie(config), metrics.NewForConfigOrDie(config)}
	if err := c.fill(ctx, p); err != nil {
		c.Stop()
		return nil, fmt.Errorf("fill %s: %w", name, err)
	}
	return c, nil
}

func (c *cluster) fill(ctx context.Context, p population) error {
	for i := range p.namespaces {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("team-", i)}}
		if _, err := c.kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	err := each(ctx, p.templates, func(ctx context.Context, i int) error { return c.addService(ctx, p, i) })
	if err != nil {
		return err
	}
	// Nodes come last, so that nothing is scraped while the pods are written.
	return each(ctx, p.nodes(), func(ctx context.Context, i int) error {
		size := amounts("64", "256Gi")
		return c.AddNode(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}, Status: corev1.NodeStatus{Capacity: size, Allocatable: size},
		})
	})
}

// addService writes what the controllers, the scheduler and the kubelets would, which is much quicker than they are.
func (c *cluster) addService(ctx context.Context, p population, i int) error {
	d := newDice(p.seed<<32 + i)
	template, digest := d.template(appName(i), i%2 == 1), d.hex(64)
	template.Namespace = fmt.Sprint("team-", i%p.namespaces)
	prefix := appName(i) + "-" + template.Labels["pod-template-hash"]
	var owners []metav1.OwnerReference
	if !p.bare {
		set, err := c.addControllers(ctx, appName(i), prefix, template)
		if err != nil {
			return err
		}
		owners = controlledBy(set, "ReplicaSet")
	}
	for n := range replicas {
		own := template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: own.ObjectMeta, Spec: own.Spec}
		pod.Name, pod.GenerateName, pod.OwnerReferences = fmt.Sprint(prefix, "-", d.hex(4), n), prefix+"-", owners
		pod.Annotations[lab.BehaviorAnnotation] = "manual"
		pod.Annotations[lab.MemoryAnnotation] = fmt.Sprint(16<<10+d.IntN(1<<20), "Ki")
		pod.Spec.NodeName = fmt.Sprint("node-", d.IntN(p.nodes()))
		d.mountToken(&pod.Spec)
		pods := c.kube.CoreV1().Pods(pod.Namespace)
		pod, err := pods.Create(ctx, pod, metav1.CreateOptions{FieldManager: "kube-controller-manager"})
		if err != nil {
			return err
		}
		if p.bare {
			continue
		}
		pod.Status = d.running(pod, digest)
		if _, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "kubelet"}); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) addControllers(ctx context.Context, app, setName string, template corev1.PodTemplateSpec) (*appsv1.ReplicaSet, error) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	deployment, err := c.kube.AppsV1().Deployments(template.Namespace).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: app, Labels: selector.MatchLabels},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return c.kube.AppsV1().ReplicaSets(template.Namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: setName, Labels: template.Labels, OwnerReferences: controlledBy(deployment, "Deployment")},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(replicas)), Selector: selector, Template: template},
	}, metav1.CreateOptions{})
}

func controlledBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

// clusters is a fleet.
type clusters []*cluster

func (cs clusters) stop() {
	var stopping sync.WaitGroup
	for _, c := range cs {
		stopping.Go(c.Stop)
	}
	stopping.Wait()
}

// kubeconfigs returns a file for each cluster.
func (cs clusters) kubeconfigs() (paths []string) {
	for _, c := range cs {
		paths = append(paths, c.Kubeconfig)
	}
	return paths
}

// parallel is how many calls each makes at a time.
const parallel = 20

// each calls do with 0 to n-1, many at a time, until one fails.
func each(ctx context.Context, n int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
