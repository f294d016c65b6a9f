package sim

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	day = 24 * 60 * 60
	// firstVersion is the resourceVersion of a cluster in which nothing has changed yet.
	firstVersion = 48_000_000
)

// Of a hundred changes, so many are to nodes and to Deployments. The rest are to pods.
const nodeChanges, deploymentChanges = 2, 8

// podState is all that is stored of the object in a slot. The zero value is the one that the cluster began with.
// Nodes and Deployments use only change and changed.
type podState struct {
	// change is the number of the cluster's change that made this state.
	change uint32
	// born and changed are in seconds since the start. They count once life and change are not zero.
	born, changed uint32
	// life counts the pods that had the slot before.
	life     uint16
	restarts uint8
	unready  bool
}

// change is one watch event.
type change struct {
	kind          watch.EventType
	slot          int
	before, after podState
}

// cluster is the state of one API server.
type cluster struct {
	*plan
	name, region string
	seed         uint64
	start        int64
	machines     []machine

	mu     sync.Mutex
	states []podState
	// made counts the changes. The n-th, from zero, is at history[n%capacity] until it is overwritten.
	made, capacity int
	history        []change
	// unready holds the slots whose pods were made unready, oldest first.
	unready []int
	// changed is closed by the next change to a band. It is nil while nobody waits.
	changed [bands]chan struct{}
}

func newCluster(index int, seed uint64, p *plan, history int, now time.Time) *cluster {
	d := roll(seed, forCluster, uint64(index))
	c := &cluster{
		plan: p, name: Name(index), seed: d.next(), start: now.Unix(), states: make([]podState, p.firstSlot(bands)), capacity: history,
		region: pick(&d, []string{"eu-west-1", "eu-central-1", "us-east-1", "us-west-2", "ap-south-1"}),
	}
	c.machines = c.newMachines()
	return c
}

func (c *cluster) roll(purpose uint64, index int) random { return roll(c.seed, purpose, uint64(index)) }

// at returns the time that many seconds after the start.
func (c *cluster) at(seconds int) metav1.Time { return metav1.Unix(c.start+int64(seconds), 0) }

// version returns the resourceVersion that a cluster has after that many changes.
func version(changes int) string { return strconv.Itoa(firstVersion + changes) }

// oldVersion returns a resourceVersion from before the start.
func oldVersion(d *random) string { return version(-d.intn(firstVersion / 2)) }

// change alters one object, and returns the number of events that this made.
func (c *cluster) change(d *random, now time.Time) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	touched := podState{changed: uint32(max(0, now.Unix()-c.start))}
	switch share, index := d.intn(100), d.intn(len(c.apps)); {
	case share < nodeChanges:
		c.record(watch.Modified, c.firstSlot(nodeBand)+d.intn(c.nodes), touched)
	case share < nodeChanges+deploymentChanges && c.apps[index].kind == deployment:
		c.record(watch.Modified, c.firstSlot(appBand)+index, touched)
	default:
		return c.changePod(d, touched.changed)
	}
	return 1
}

func (c *cluster) changePod(d *random, second uint32) int {
	slot, action := d.intn(c.pods), d.intn(100)
	// Pods recover in turn, so that the share of unready ones holds still.
	recovering := len(c.unready) > c.pods/200
	if recovering {
		slot, c.unready = c.unready[0], c.unready[1:]
	}
	state := c.states[slot]
	state.changed = second
	switch behavior := c.behaviorOf(c.appOf(slot), slot); {
	case recovering && state.unready:
		state.unready = false
	case action < 35, behavior == pending, behavior == completed:
		c.record(watch.Deleted, slot, c.states[slot])
		c.record(watch.Added, slot, podState{life: max(1, state.life+1), born: state.changed, changed: state.changed})
		return 2
	case action < 60, behavior == crashing, state.unready:
		state.restarts++
	default:
		state.unready = true
		c.unready = append(c.unready, slot)
	}
	c.record(watch.Modified, slot, state)
	return 1
}

func (c *cluster) record(kind watch.EventType, slot int, state podState) {
	state.change = uint32(c.made + 1)
	entry := change{kind: kind, slot: slot, before: c.states[slot], after: state}
	if len(c.history) < c.capacity {
		c.history = append(c.history, entry)
	} else {
		c.history[c.made%c.capacity] = entry
	}
	c.states[slot] = state
	c.made++
	if b := c.bandOf(slot); c.changed[b] != nil {
		close(c.changed[b])
		c.changed[b] = nil
	}
}

// now returns the number of changes so far.
func (c *cluster) now() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.made
}

// remembers fails if a change since that moment is forgotten. The caller holds the mutex.
func (c *cluster) remembers(moment int) error {
	if oldest := c.made - len(c.history); moment < oldest {
		return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %s (%s)", version(moment), version(oldest)))
	}
	return nil
}

// statesAt returns the objects of a range of slots as they were after that many changes.
func (c *cluster) statesAt(moment, from, to int) ([]podState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.remembers(moment); err != nil {
		return nil, err
	}
	states := slices.Clone(c.states[from:to])
	for n := c.made - 1; n >= moment; n-- {
		if entry := c.history[n%c.capacity]; from <= entry.slot && entry.slot < to {
			states[entry.slot-from] = entry.before
		}
	}
	return states, nil
}

// since appends the changes after a moment, and returns a channel that the next one to a band closes.
func (c *cluster) since(moment int, b band, changes []change) ([]change, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.remembers(moment); err != nil {
		return nil, nil, err
	}
	for n := moment; n < c.made; n++ {
		changes = append(changes, c.history[n%c.capacity])
	}
	if c.changed[b] == nil {
		c.changed[b] = make(chan struct{})
	}
	return changes, c.changed[b], nil
}
