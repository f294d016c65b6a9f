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

// merger decides which containers a subscription reads. Each has a goroutine
// while there is something to read, and all of those write to one queue.
type merger struct {
	// ctx ends with the subscription.
	ctx     context.Context
	session *session
	subject subject
	opts    Options
	outbox

	mu sync.Mutex
	// pods is by UID, and nil until the first look.
	pods    map[string]*followedPod
	reading int
	status  status
	final   bool
}

// followedPod holds nothing of a snapshot.
type followedPod struct {
	podName
	version    string
	created    int64
	containers []*container
	// present ends when the pod is no longer the subject's.
	present context.Context
	leave   context.CancelFunc
}

func newMerger(ctx context.Context, s *session, root subject, opts Options) *merger {
	return &merger{ctx: ctx, session: s, subject: root, opts: opts, outbox: newOutbox(ctx)}
}

// update takes in a new snapshot.
func (m *merger) update(v *view.View) {
	seen, err := m.subject.look(v)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.status.err = err
		m.report(m.status)
	}
	if seen == nil || m.status.err != nil {
		return
	}
	pods := make(map[string]*followedPod, len(seen.pods))
	for _, o := range seen.pods {
		pod := m.pods[o.UID]
		if pod == nil {
			pod = &followedPod{podName: nameOf(o), created: o.Created}
			pod.present, pod.leave = context.WithCancel(m.ctx)
		}
		if pods[o.UID] = pod; pod.version != o.ResourceVersion {
			pod.version = o.ResourceVersion
			m.observe(pod, &o.Decode().(*corev1.Pod).Status)
		}
	}
	for uid, pod := range m.pods {
		if pods[uid] == nil {
			pod.leave()
		}
	}
	m.pods, m.final, m.status.coverage = pods, seen.final, seen.coverage
	m.schedule()
}

// observe notes the runs of those of a pod's containers that have had one.
func (m *merger) observe(pod *followedPod, status *corev1.PodStatus) {
	only := ptr.Deref(m.opts.Container, "")
	for _, s := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses) {
		now, started := runOf(s)
		if !started || only != "" && s.Name != only {
			continue
		}
		i := slices.IndexFunc(pod.containers, func(c *container) bool { return c.name == s.Name })
		if i < 0 {
			c := &container{merger: m, pod: pod, name: s.Name}
			// All that a container writes after the subscription began is new.
			if m.pods == nil {
				c.tail, c.first, c.unread = m.opts.Tail, now.number, now.number
			}
			i, pod.containers = len(pod.containers), append(pod.containers, c)
		}
		pod.containers[i].set(now)
	}
}

// schedule starts reading what is unread, newest pod first, as far as the limit allows.
func (m *merger) schedule() {
	m.status.omitted = 0
	for _, pod := range slices.SortedFunc(maps.Values(m.pods), newestFirst) {
		for _, c := range pod.containers {
			switch {
			case c.reading || c.finished == c.latest.Load():
			case m.reading == maxStreams:
				m.status.omitted++
			default:
				c.reading = true
				m.reading++
				go m.read(c)
			}
		}
	}
	m.status.complete = m.final && m.reading == 0
	m.report(m.status)
}

func newestFirst(a, b *followedPod) int {
	return cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(a.name, b.name))
}

func (m *merger) read(c *container) {
	finished := c.follow()
	m.mu.Lock()
	defer m.mu.Unlock()
	c.reading, c.finished = false, finished
	if m.reading--; m.ctx.Err() == nil && m.status.err == nil {
		m.schedule()
	}
}
