package property_test

// scalar is the type of a field's values.
type scalar int

const (
	text scalar = iota + 1
	number
	boolean
	instant
	// health is an enum, which sorts in the order of healths.
	health
	// quantity is a string that sorts by its amount.
	quantity
)

var healths = []any{"HEALTHY", "PROGRESSING", "SUSPENDED", "DEGRADED", "UNKNOWN"}

// field is a path, and where an answer has its value.
type field struct {
	path string
	keys []string
	// Either kind is set, or elements has the fields of a list's elements.
	kind     scalar
	elements []field
}

// list is a field of Query, with the paths that are tried on it.
type list struct {
	name, selection string
	fields          []field
	// flattened are paths through lists, which only groups take.
	flattened []field
}

const (
	common   = ` name namespaceName cluster { name } labels annotations createdAt health `
	counted  = ` totalCount coverage { complete } `
	memory   = ` usage { message memory { used requests } usedCoverage: coverage(of: USED) { complete } requestsCoverage: coverage(of: REQUESTS) { complete } } `
	someRows = `(first: 10000)`
)

func commonAnd(fields ...field) []field {
	return append(fields, at("name", text), at("namespaceName", text), at("cluster.name", text), at("labels['app']", text),
		at("labels['tier']", text), at("annotations['size']", quantity), at("createdAt", instant), at("health", health))
}

var (
	podElements = []field{at("name", text), at("restarts", number), at("node.labels['app']", text)}
	podsOfEdge  = ` pods` + someRows + ` {` + counted + `items { name restarts node { labels } } } `

	pods = &list{
		name: "pods",
		selection: common + memory + `restarts phase podIP nodeName statusText containers { image } initContainers { name image }
			node { name labels unschedulable } workload { kind name health } namespace { labels }
			services {` + counted + `items { name labels } }`,
		fields: commonAnd(
			at("restarts", number), at("phase", text), at("podIP", text), at("nodeName", text), at("statusText", text),
			at("containers[0].image", text), at("initContainers[1].image", text),
			selectedAs("json.status.phase", "phase", text), selectedAs("json.spec.containers[0].image", "containers[0].image", text),
			at("usage.memory.used", number), at("usage.memory.requests", number),
			at("node.name", text), at("node.labels['app']", text), at("node.unschedulable", boolean),
			at("workload.kind", text), at("workload.name", text), at("workload.health", health),
			at("namespace.labels['app']", text), at("services.totalCount", number),
			many("initContainers", at("name", text), at("image", text)), many("services.items", at("name", text), at("labels['tier']", text)),
		),
		flattened: []field{at("initContainers.image", text), at("services.items.name", text)},
	}

	otherLists = []*list{{
		name:      "workloads",
		selection: common + memory + podsOfEdge + `kind desiredReplicas podDisruptionBudgets {` + counted + `}`,
		fields: commonAnd(
			at("kind", text), at("desiredReplicas", number), at("usage.memory.used", number), at("usage.memory.requests", number),
			at("podDisruptionBudgets.totalCount", number), at("pods.totalCount", number), many("pods.items", podElements...),
		),
		flattened: []field{at("pods.items.node.labels['app']", text)},
	}, {
		name:      "clusterNodes",
		selection: common + podsOfEdge + `unschedulable allocatable { memory } usage { memory { requests } requestsCoverage: coverage(of: REQUESTS) { complete } }`,
		fields: commonAnd(
			at("unschedulable", boolean), at("allocatable.memory", number), at("usage.memory.requests", number),
			at("pods.totalCount", number), many("pods.items", podElements...),
		),
		flattened: []field{at("pods.items.restarts", number)},
	}, {
		name:      "services",
		selection: common + `pods` + someRows + ` {` + counted + `items { phase initContainers { image } } }`,
		fields:    commonAnd(at("pods.totalCount", number), many("pods.items", at("phase", text), many("initContainers", at("image", text)))),
		flattened: []field{at("pods.items.phase", text)},
	}, {
		name:      "configMaps",
		selection: common + `pods {` + counted + `} workloads {` + counted + `items { kind health } }`,
		fields:    commonAnd(at("pods.totalCount", number), many("workloads.items", at("kind", text), at("health", health))),
		flattened: []field{at("workloads.items.kind", text)},
	}}
)
