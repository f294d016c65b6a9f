package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
)

const (
	podsPerNode      = 40
	podsPerNamespace = 250
	// maxOrdinals keeps a StatefulSet's pods in the order of their names.
	maxOrdinals = 10
)

// The first of each list make Namespace and Selector. No role begins with another, so no app's name does,
// and pods sort as their apps do.
var (
	teams = []string{
		Namespace, "payments", "platform", "data", "identity", "logistics", "growth", "media",
		"support", "finance", "mobile", "partners", "research", "security", "content", "observability",
	}
	subjects = []string{
		"checkout", "cart", "catalog", "search", "ledger", "invoice", "profile", "session", "inventory", "pricing",
		"shipping", "review", "coupon", "email", "fraud", "tax", "wallet", "order", "refund", "image",
		"video", "feed", "chat", "audit", "report", "export", "geo", "translation", "recommendation", "notification",
		"subscription", "warehouse", "loyalty", "consent", "quota", "routing", "ranking", "billing", "booking", "document",
	}
	roles = []string{
		"api", "worker", "web", "gateway", "indexer", "consumer", "scheduler", "cache",
		"store", "sync", "admin", "exporter", "backend", "frontend", "processor", "bridge",
	}
)

// controller is the kind of workload that an app is.
type controller uint8

const (
	deployment controller = iota
	statefulSet
	daemonSet
	job
	noController
)

// app is one pod template. Its pods take the slots from first on.
type app struct {
	namespace, name string
	kind            controller
	first, pods     int
}

// plan says what runs in a cluster. Clusters of one size share it, and fill it with details of their own.
type plan struct {
	pods, nodes int
	// namespaces and apps are in the order of an API server's lists.
	namespaces []string
	apps       []app
}

func newPlan(seed uint64, pods, perTemplate int) *plan {
	p := &plan{pods: pods, nodes: max(1, (pods+podsPerNode/2)/podsPerNode)}
	for i := range max(4, pods/podsPerNamespace) {
		p.namespaces = append(p.namespaces, numbered(teams[i%len(teams)], i/len(teams)))
	}
	p.apps = make([]app, (pods+perTemplate-1)/perTemplate)
	random := rand.New(rand.NewPCG(seed, forPlan))
	for i := range p.apps {
		turn := i / len(subjects)
		p.apps[i] = app{
			name:      numbered(subjects[i%len(subjects)], turn/len(roles)) + "-" + roles[(i%len(subjects)+turn)%len(roles)],
			namespace: p.namespaces[random.IntN(len(p.namespaces))], kind: noController, pods: 1,
		}
	}
	if pods > 0 {
		p.apps[0].namespace = Namespace
		if perTemplate > 1 {
			p.spread(random, perTemplate)
		}
	}
	slices.Sort(p.namespaces)
	slices.SortFunc(p.apps, func(a, b app) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	for i := 1; i < len(p.apps); i++ {
		p.apps[i].first = p.apps[i-1].first + p.apps[i-1].pods
	}
	return p
}

func numbered(word string, n int) string {
	if n == 0 {
		return word
	}
	return word + strconv.Itoa(n+1)
}

// spread gives each app its kind, and hands out the pods beyond each app's first.
func (p *plan) spread(random *rand.Rand, perTemplate int) {
	spare := p.pods - len(p.apps)
	grant := func(a *app, kind controller, more int) { a.kind, a.pods, spare = kind, 1+more, spare-more }
	grant(&p.apps[0], deployment, min(perTemplate-1, spare))
	rest := p.apps[1:]
	for range min(3, len(rest)/8, spare/2/p.nodes) {
		grant(&rest[0], daemonSet, p.nodes-1)
		rest = rest[1:]
	}
	// Log-normal weights make a few apps large and most small. Every seventh stays at one pod.
	weights, total := make([]float64, len(rest)), 0.0
	for i := range weights {
		if i%7 != 1 {
			total += math.Exp(random.NormFloat64())
		}
		weights[i] = total
	}
	shared, given := float64(spare), 0
	for i := range rest {
		more := int(math.Round(shared*weights[i]/total)) - given
		given += more
		kind := deployment
		switch {
		case more < maxOrdinals && i%8 == 2:
			kind = statefulSet
		case more < maxOrdinals && i%16 == 1:
			kind = job
		}
		grant(&rest[i], kind, more)
	}
}

// appOf returns the index of the app that a slot belongs to.
func (p *plan) appOf(slot int) int {
	return sort.Search(len(p.apps), func(i int) bool { return p.apps[i].first > slot }) - 1
}

// appsIn returns the range of the apps in a namespace, or of all for "".
func (p *plan) appsIn(namespace string) (from, to int) {
	if namespace == "" {
		return 0, len(p.apps)
	}
	return sort.Search(len(p.apps), func(i int) bool { return p.apps[i].namespace >= namespace }),
		sort.Search(len(p.apps), func(i int) bool { return p.apps[i].namespace > namespace })
}

// slotsIn returns the range of the pods in a namespace, or of all for "".
func (p *plan) slotsIn(namespace string) (from, to int) {
	first, end := p.appsIn(namespace)
	if first == end {
		return 0, 0
	}
	return p.apps[first].first, p.apps[end-1].first + p.apps[end-1].pods
}

// band is the slots of one kind of object that changes. Those of pods come first.
type band int

const (
	podBand band = iota
	nodeBand
	appBand
	bands
)

// firstSlot returns where a band begins, or for bands the number of all slots.
func (p *plan) firstSlot(b band) int {
	return [...]int{0, p.pods, p.pods + p.nodes, p.pods + p.nodes + len(p.apps)}[b]
}

func (p *plan) bandOf(slot int) band {
	b := podBand
	for slot >= p.firstSlot(b+1) {
		b++
	}
	return b
}
