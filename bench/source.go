package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	metrics "k8s.io/metrics/pkg/client/clientset/versioned"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// source is a simulated fleet, with clients that read it as they would real API servers.
type source struct {
	*simulator
	options         sim.Options
	dir, kubeconfig string
	// remotes are in the order of their names.
	remotes []remote

	// What follows holds until the fleet first changes.
	counted  once[census]
	measured once[fleetUsage]
	facts    map[podKey]podFacts
}

// remote is one cluster, with clients that speak protobuf, uncompressed, and have no rate limit.
type remote struct {
	name    string
	kube    *kubernetes.Clientset
	metrics *metrics.Clientset
}

func startSource(ctx context.Context, options sim.Options) (*source, error) {
	dir, err := os.MkdirTemp("", "fleetgraph-bench-")
	if err != nil {
		return nil, err
	}
	src := &source{options: options, dir: dir, kubeconfig: filepath.Join(dir, kubeconfigName), facts: map[podKey]podFacts{}}
	src.simulator, err = startSimulator(ctx, options, dir)
	if err == nil {
		src.remotes, err = connect(src.kubeconfig)
	}
	if err != nil {
		src.stop()
		return nil, err
	}
	return src, nil
}

func (s *source) stop() {
	if s.simulator != nil {
		s.process.Kill()
	}
	_ = os.RemoveAll(s.dir) // It is temporary anyway.
}

func (s *source) String() string {
	if s.options.Clusters == 1 {
		return thousands(s.options.Pods) + " pods in one cluster"
	}
	return fmt.Sprintf("%s pods in %d clusters", thousands(s.options.Pods), s.options.Clusters)
}

// connect makes clients for each context of a kubeconfig.
func connect(kubeconfig string) (remotes []remote, err error) {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Contexts)) {
		config, err := clientcmd.NewNonInteractiveClientConfig(*file, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
		if err != nil {
			return nil, err
		}
		config.ContentType, config.DisableCompression, config.QPS = runtime.ContentTypeProtobuf, true, -1
		remotes = append(remotes, remote{name, kubernetes.NewForConfigOrDie(config), metrics.NewForConfigOrDie(config)})
	}
	return remotes, nil
}

// watchedKinds are those that the gateway holds from its start.
func watchedKinds() []*kinds.Kind {
	return slices.DeleteFunc(slices.Clone(kinds.BuiltIn()), func(k *kinds.Kind) bool { return k.Watch != kinds.Always })
}

func resourceOf(kind *kinds.Kind) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource}
}

// list visits the metadata of a kind's objects. The namespace and the selector may be empty.
func (r remote) list(ctx context.Context, kind *kinds.Kind, namespace, selector string, visit func(*metav1.ObjectMeta)) error {
	root := path.Join("/apis", kind.Group, kind.Version)
	if kind.Group == "" {
		root = path.Join("/api", kind.Version)
	}
	for next := ""; ; {
		body, err := r.kube.CoreV1().RESTClient().Get().AbsPath(root).NamespaceIfScoped(namespace, namespace != "").Resource(kind.Resource).
			VersionedParams(&metav1.ListOptions{LabelSelector: selector, Limit: 500, Continue: next}, metav1.ParameterCodec).DoRaw(ctx)
		if err != nil {
			return err
		}
		// In protobuf every list reads as a list of metadata, which skips most of the decoding.
		var envelope runtime.Unknown
		var list metav1.PartialObjectMetadataList
		if err := errors.Join(envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00"))), list.Unmarshal(envelope.Raw)); err != nil {
			return err
		}
		for i := range list.Items {
			visit(&list.Items[i].ObjectMeta)
		}
		next = list.Continue
		if next == "" {
			return nil
		}
	}
}

// census is the number of objects of each kind.
type census map[string]int

func (c census) total() (sum int) {
	for _, count := range c {
		sum += count
	}
	return sum
}

// census lists every kind but pods, whose number the fleet was made with.
func (s *source) census(ctx context.Context) (census, error) {
	return s.counted.get(func() (census, error) {
		var mu sync.Mutex
		counts := census{kinds.Pod.Kind: s.options.Pods}
		return counts, each(ctx, len(s.remotes), func(ctx context.Context, i int) error {
			for _, kind := range watchedKinds() {
				if kind == kinds.Pod {
					continue
				}
				count := 0
				if err := s.remotes[i].list(ctx, kind, "", "", func(*metav1.ObjectMeta) { count++ }); err != nil {
					return err
				}
				mu.Lock()
				counts[kind.Kind] += count
				mu.Unlock()
			}
			return nil
		})
	})
}

func (s *source) checkCensus(ctx context.Context, who string, got census) error {
	want, err := s.census(ctx)
	if err == nil && !maps.Equal(got, want) {
		err = fmt.Errorf("%s %v, and the source has %v", who, got, want)
	}
	return err
}
