package sim

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	release = "v1.34.0"
	// imagesPerNode is typical. A kubelet reports at most 50.
	imagesPerNode = 30
)

// machine is what a pod needs to know of its node.
type machine struct {
	name, ip string
	// subnet is the address of a pod on it, less the last number.
	subnet string
}

func address(n int) string {
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}).String()
}

// newMachines returns a cluster's nodes in the order of their names.
func (c *cluster) newMachines() []machine {
	d, machines := c.roll(forNode, -1), make([]machine, c.nodes)
	const addresses = 1 << 20
	width := addresses / c.nodes
	for i := range machines {
		ip := address(10<<24 + i*width + d.intn(width))
		machines[i] = machine{
			name: "ip-" + strings.ReplaceAll(ip, ".", "-") + "." + c.region + ".compute.internal", ip: ip,
			subnet: strings.TrimSuffix(address(10<<24|128<<16+i<<8), "0"),
		}
	}
	slices.SortFunc(machines, func(a, b machine) int { return cmp.Compare(a.name, b.name) })
	return machines
}

// hardware is a type of machine.
type hardware struct {
	name                  string
	capacity, allocatable corev1.ResourceList
}

var machineTypes = []hardware{
	{"m6i.4xlarge", nodeResources("16", "64777188Ki"), nodeResources("15890m", "61778916Ki")},
	{"r6i.4xlarge", nodeResources("16", "129886264Ki"), nodeResources("15890m", "126887992Ki")},
	{"c6i.8xlarge", nodeResources("32", "64758412Ki"), nodeResources("31850m", "61760140Ki")},
}

// gpuMachine is the type of one node in twenty.
var gpuMachine = hardware{"g5.12xlarge", withGPUs(nodeResources("48", "195911328Ki")), withGPUs(nodeResources("47810m", "187216544Ki"))}

// kubelets are the versions that nodes run. Most have the API server's.
var kubelets = []string{release, release, release, release, "v1.33.5", "v1.33.2", "v1.32.9"}

func withGPUs(resources corev1.ResourceList) corev1.ResourceList {
	resources[GPU] = quantities("4")[0]
	return resources
}

func nodeResources(cpu, memory string) corev1.ResourceList {
	q := quantities(cpu, memory, "110", "104779756Ki", "0")
	return corev1.ResourceList{
		corev1.ResourceCPU: q[0], corev1.ResourceMemory: q[1], corev1.ResourcePods: q[2], corev1.ResourceEphemeralStorage: q[3],
		"hugepages-1Gi": q[4], "hugepages-2Mi": q[4],
	}
}

var (
	nodeConditions = []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
	}
	nodeFields       = `,"f:spec":{"f:podCIDR":{},"f:podCIDRs":{},"f:providerID":{}}}`
	nodeStatusFields = func() []byte {
		amounts := `{".":{},` + leaves("cpu ephemeral-storage hugepages-1Gi hugepages-2Mi memory pods") + `},`
		return fieldSet{}.add(`{"f:status":{"f:addresses":{".":{},"k:{\"type\":\"Hostname\"}":{".":{},"f:address":{},"f:type":{}},`,
			`"k:{\"type\":\"InternalIP\"}":{".":{},"f:address":{},"f:type":{}}},"f:allocatable":`, amounts, `"f:capacity":`, amounts,
			conditionFields("DiskPressure MemoryPressure PIDPressure Ready", "lastHeartbeatTime lastTransitionTime message reason status type"),
			`,"f:daemonEndpoints":{"f:kubeletEndpoint":{"f:Port":{}}},"f:images":{},"f:nodeInfo":{`,
			leaves("architecture bootID containerRuntimeVersion kernelVersion kubeletVersion machineID operatingSystem osImage systemUUID"), `}}}`)
	}()
)

// nodeMeta returns a node's metadata, less the managedFields, and the generator for the rest of it.
func (c *cluster) nodeMeta(index int) (metav1.ObjectMeta, hardware, random) {
	d, name := c.roll(forNode, index), c.machines[index].name
	kind := pick(&d, machineTypes)
	if d.percent(5) {
		kind = gpuMachine
	}
	return metav1.ObjectMeta{
		Name: name, UID: d.uid(), ResourceVersion: oldVersion(&d), CreationTimestamp: c.at(-61*day - d.intn(30*day)),
		Annotations: map[string]string{"node.alpha.kubernetes.io/ttl": "0", "volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: kind.name,
			corev1.LabelTopologyRegion: c.region, corev1.LabelTopologyZone: c.region + pick(&d, []string{"a", "b", "c"}),
			"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64", "pool": "general-" + kind.name[:3],
		},
	}, kind, d
}

// node changes when its kubelet reports.
func (c *cluster) node(index int, state podState) object {
	meta, kind, d := c.nodeMeta(index)
	host, heartbeat := c.machines[index], c.at(-d.intn(300))
	if state.change > 0 {
		meta.ResourceVersion, heartbeat = version(int(state.change)), c.at(int(state.changed))
	}
	meta.ManagedFields = []metav1.ManagedFieldsEntry{
		managed("kubelet", "v1", "", meta.CreationTimestamp, fieldSet(`{`).metadata(meta.Annotations, meta.Labels, false, "").add(nodeFields)),
		managed("kubelet", "v1", "status", heartbeat, nodeStatusFields),
	}
	cidr := host.subnet + "0/24"
	node := &corev1.Node{
		ObjectMeta: meta,
		Spec:       corev1.NodeSpec{PodCIDR: cidr, PodCIDRs: []string{cidr}, ProviderID: d.hex("aws:///"+meta.Labels[corev1.LabelTopologyZone]+"/i-", 17)},
		Status: corev1.NodeStatus{
			Capacity: kind.capacity, Allocatable: kind.allocatable, Conditions: slices.Clone(nodeConditions),
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: host.ip}, {Type: corev1.NodeHostName, Address: host.name}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: 10250}},
			NodeInfo: corev1.NodeSystemInfo{
				MachineID: d.hex("", 32), SystemUUID: string(d.uid()), BootID: string(d.uid()), KernelVersion: "6.8.0-1031", OSImage: "Ubuntu 24.04.2 LTS",
				ContainerRuntimeVersion: "containerd://2.1.4", KubeletVersion: pick(&d, kubelets), OperatingSystem: "linux", Architecture: "amd64",
			},
		},
	}
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].LastHeartbeatTime, node.Status.Conditions[i].LastTransitionTime = heartbeat, meta.CreationTimestamp
	}
	for range min(imagesPerNode, len(c.apps)) {
		node.Status.Images = append(node.Status.Images, c.imageOf(d.intn(len(c.apps))))
	}
	return node
}

// imageOf returns an image that nodes keep from an earlier release of an app.
func (c *cluster) imageOf(index int) corev1.ContainerImage {
	d := c.roll(forNode, -2-index)
	repository := pick(&d, registries) + c.apps[index].namespace + "/" + c.apps[index].name
	return corev1.ContainerImage{
		Names: []string{d.hex(repository+"@sha256:", 64), d.hex(repository+":", 12)}, SizeBytes: int64(5e6 + d.intn(9e8)),
	}
}

func (c *cluster) namespace(index int) object {
	d, name := c.roll(forNamespace, index), c.namespaces[index]
	meta := metav1.ObjectMeta{
		Name: name, UID: d.uid(), ResourceVersion: oldVersion(&d), CreationTimestamp: c.at(-100*day - d.intn(300*day)),
		Labels: map[string]string{corev1.LabelMetadataName: name, "team": strings.TrimRight(name, "0123456789")},
	}
	fields := fieldSet(`{`).metadata(nil, meta.Labels, false, "").add(`}`)
	meta.ManagedFields = []metav1.ManagedFieldsEntry{managed("helm", "v1", "", meta.CreationTimestamp, fields)}
	return &corev1.Namespace{
		ObjectMeta: meta, Spec: corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		Status: corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}
}
