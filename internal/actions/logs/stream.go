package logs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetgraph/fleetgraph/internal/view"
)

// maxStreams is the most containers that one subscription reads at a time.
const maxStreams = 100

// stream decides which containers a subscription reads. Each has a goroutine
// while there is something to read, and all of those send to one batcher.
type stream struct {
	// ctx ends with the subscription.
	ctx     context.Context
	session *session
	root    rootObject
	opts    Options
	batcher

	mu sync.Mutex
	// pods is by UID, and nil until the first update.
	pods    map[string]*followedPod
	reading int
	status  status
	final   bool
}

// followedPod retains nothing of a snapshot.
type followedPod struct {
	podName
	version    string
	created    int64
	containers []*reader
	// present ends when the pod no longer belongs to the root object.
	present context.Context
	leave   context.CancelFunc
}

func newStream(ctx context.Context, session *session, root rootObject, opts Options) *stream {
	return &stream{ctx: ctx, session: session, root: root, opts: opts, batcher: newBatcher(ctx)}
}

// update reconciles the readers with the pods in a new snapshot.
func (s *stream) update(v *view.View) {
	found, err := s.root.findPods(v)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.status.err = err
		s.report(s.status)
	}
	if found == nil || s.status.err != nil {
		return
	}
	pods := make(map[string]*followedPod, len(found.pods))
	for _, o := range found.pods {
		pod := s.pods[o.UID]
		if pod == nil {
			pod = &followedPod{podName: nameOf(o), created: o.Created}
			pod.present, pod.leave = context.WithCancel(s.ctx)
		}
		pods[o.UID] = pod
		if pod.version != o.ResourceVersion {
			pod.version = o.ResourceVersion
			s.observe(pod, &o.Decode().(*corev1.Pod).Status)
		}
	}
	for uid, pod := range s.pods {
		if pods[uid] == nil {
			pod.leave()
		}
	}
	s.pods, s.final, s.status.coverage = pods, found.final, found.coverage
	s.schedule()
}

// observe passes the latest instance of each container that has started to its reader.
func (s *stream) observe(pod *followedPod, status *corev1.PodStatus) {
	only := ptr.Deref(s.opts.Container, "")
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses) {
		now, started := latestInstance(container)
		if !started || only != "" && container.Name != only {
			continue
		}
		i := slices.IndexFunc(pod.containers, func(r *reader) bool { return r.name == container.Name })
		if i < 0 {
			r := &reader{stream: s, pod: pod, name: container.Name}
			// All that a container writes after the subscription began is new.
			if s.pods == nil {
				r.tail, r.firstWanted, r.firstUnread = s.opts.Tail, now.restarts, now.restarts
			}
			i, pod.containers = len(pod.containers), append(pod.containers, r)
		}
		pod.containers[i].set(now)
	}
}

// schedule starts reading what is unread, newest pod first, as far as the limit allows.
func (s *stream) schedule() {
	s.status.omitted = 0
	for _, pod := range slices.SortedFunc(maps.Values(s.pods), newestFirst) {
		for _, r := range pod.containers {
			switch {
			case r.reading || r.finished == r.latest.Load():
			case s.reading == maxStreams:
				s.status.omitted++
			default:
				r.reading = true
				s.reading++
				go s.read(r)
			}
		}
	}
	s.status.complete = s.final && s.reading == 0
	s.report(s.status)
}

func newestFirst(a, b *followedPod) int {
	return cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(a.name, b.name))
}

func (s *stream) read(r *reader) {
	finished := r.follow()
	s.mu.Lock()
	defer s.mu.Unlock()
	r.reading, r.finished = false, finished
	s.reading--
	if s.ctx.Err() == nil && s.status.err == nil {
		s.schedule()
	}
}
