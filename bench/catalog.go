package main

import (
	"fmt"
	"slices"
	"strings"
)

// How far a figure of usage may be from the one that was flattened, as a share. See memoryDrift.
var memorySlack = 1.001 * apart(memoryDrift)

const (
	zonePath = `labels['topology.kubernetes.io/zone']`
	gpuPath  = `usage.resource(name: 'nvidia.com/gpu').requests`
	// Finished pods reserve nothing, so questions about requests leave them out.
	isRunning = `{path: "phase", eq: "Running"}`
)

// catalog is the suite. A word after $ is one of the constants, which each run draws anew.
var catalog = []fleetQuestion{
	podList.page("address", "The pod with an address, by `fieldSelector`", `filter: {fieldSelector: "status.podIP=$ip"}`, "ip = '$ip'"),
	podList.page("address-path", "The pod with an address, by path", where(`{path: "podIP", eq: "$ip"}`), "ip = '$ip'"),
	podList.page("pending", "Pending pods, by `fieldSelector`",
		`filter: {fieldSelector: "status.phase=Pending,metadata.namespace!=$namespace"}`, "phase = 'Pending' AND namespace <> '$namespace'"),
	podList.page("cel-template", "CEL over a template: pods with a long grace period",
		`filter: {cel: "object.spec.terminationGracePeriodSeconds > $seconds"}`, "grace > $seconds"),
	podList.page("cel-status", "CEL over a status: pods whose containers restart",
		`filter: {cel: "object.status.containerStatuses.exists(s, s.restartCount > $restarts)"}`, "restarts > $restarts"),
	podList.page("name-part", "Pods by part of a name", `filter: {search: "$part"}`, "name LIKE '%$part%'"),
	searchList.page("search", "`search` for a name that nothing has", `text: "no-$part"`, "name LIKE '%no-$part%'"),
	podList.page("name-pattern", "Pods whose name matches a pattern", where(`{path: "name", matches: "^$app-.*b$"}`), "name LIKE '$app-%b'"),
	podList.page("statuses", "Pods of a status, and not of a team",
		`filter: {statuses: ["CrashLoopBackOff"], labelSelector: "team!=$team"}`, "status = 'CrashLoopBackOff' AND team <> '$team'"),
	podList.page("image", "Who runs an image", `filter: {images: ["$repository"]}`, "repository = '$repository'"),
	podList.page("annotation", "The pod with an annotation's value",
		where(`{path: "annotations['`+addressAnnotation+`']", eq: "$ip/32"}`), "annotated_ip = '$ip/32'"),
	podList.page("young", "Pods created since a time", where(`{path: "createdAt", gt: "$day"}`), "created > $unixDay"),
	podList.page("privileged", "Privileged pods, but for a team's",
		`filter: {where: [{path: "containers", some: [{path: "securityContext.privileged", eq: true}]}], not: {labelSelector: "team=$team"}}`,
		"privileged = 1 AND team <> '$team'"),
	podList.page("init", "Pods with an init container, that restart",
		where(`{path: "initContainers[0].name", exists: true}, {path: "restarts", gt: $restarts}`), "init_containers > 0 AND restarts > $restarts"),
	podList.page("either", "Pods of an app, or that restart",
		`filter: {or: [{labelSelector: "app=$app"}, {where: [{path: "restarts", gt: $restarts}]}]}`, "app = '$app' OR restarts > $restarts"),
	podList.page("zone", "Pods in a zone", where(`{path: "node.`+zonePath+`", eq: "$zone"}`), "zone = '$zone'"),
	podList.page("unprotected-pods", "A team's pods whose workload has no budget (two edges)",
		where(`{path: "workload.podDisruptionBudgets.totalCount", eq: 0}, {path: "labels['team']", eq: "$team"}`), "budgets = 0 AND team = '$team'"),

	podList.page("near-limit", "Pods nearest their memory limit", `order: {by: MEMORY_PERCENT_OF_LIMITS, descending: true}`, "memory_used > 0").
		top("100.0 * memory_used / memory_limits", "usage { memory { percent(of: LIMITS) } }", "usage.memory.percent").drifting(),
	podList.page("restarts", "Top pods by restarts", `order: {by: RESTARTS, descending: true}`, "true").orderedBy("restarts DESC"),
	podList.page("two-keys", "Pods by restarts, then by age",
		where(`{path: "createdAt", lt: "$day"}`)+`, order: {by: PATH, path: "restarts", descending: true, then: {by: CREATED_AT}}`, "created < $unixDay").
		orderedBy("restarts DESC, created"),
	workloadList.page("heavy-workloads", "Top workloads by memory", `order: {by: MEMORY_USED, descending: true}`, "memory_used > 0").
		top("memory_used", "usage { memory { used } }", "usage.memory.used").drifting(),
	nodeList.page("full-nodes", "Nodes by the share of them that is requested",
		`order: {by: PATH, path: "usage.memory.percent(value: REQUESTS)", descending: true}`, "true").
		top("100.0 * memory_requests / memory_allocatable", "usage { memory { percent(value: REQUESTS) } }", "usage.memory.percent"),

	podList.groups("by-namespace", "Usage by namespace", "", "by: NAMESPACE", "namespace", "true").
		summing("memory_used", "usage { memory { used } }", "usage.memory.used").drifting(),
	podList.groups("by-label", "Usage by a label", "", `by: LABEL, key: "team"`, "team", "true").
		summing("memory_used", "usage { memory { used } }", "usage.memory.used").drifting(),
	podList.groups("by-status", "Pods by status", "", "by: STATUS", "status", "true"),
	podList.groups("by-workload", "Pods by workload", "", `by: PATH, key: "workload.name"`, "workload", "true"),
	podList.groups("by-qos", "Older pods by QoS class", where(`{path: "createdAt", lt: "$day"}`), `by: PATH, key: "qosClass"`, "qos", "created < $unixDay"),
	nodeList.groups("by-kubelet", "Nodes by kubelet version, but for a zone",
		where(`{path: "`+zonePath+`", ne: "$zone"}`), `by: PATH, key: "nodeInfo.kubeletVersion"`, "kubelet", "zone <> '$zone'"),
	podList.groups("gpus", "GPUs by team", where(isRunning+`, {path: "`+gpuPath+`", gt: 0}`), `by: LABEL, key: "team"`, "team", "phase = 'Running' AND gpus > 0").
		summing("gpus", `usage { resource(name: "nvidia.com/gpu") { requests } }`, "usage.resource.requests"),
	podList.stats("restart-stats", "Statistics of older pods' restarts", where(`{path: "createdAt", lt: "$day"}`), "restarts", "restarts", "created < $unixDay"),
	podList.stats("request-stats", "Statistics of a zone's memory requests", where(isRunning+`, {path: "node.`+zonePath+`", eq: "$zone"}`),
		"usage.memory.requests", "memory_requests", "phase = 'Running' AND zone = '$zone'"),

	problemList.page("problems", "`problems`", "", "degraded = 1"),
	workloadList.page("degraded", "Degraded workloads", `filter: {health: [DEGRADED], labelSelector: "team!=$team"}`, "degraded = 1 AND team <> '$team'"),
	workloadList.page("unprotected", "Workloads without a disruption budget",
		`filter: {labelSelector: "team!=$team", where: [{path: "podDisruptionBudgets.totalCount", eq: 0}]}`, "budgets = 0 AND team <> '$team'"),
	workloadList.page("workloads-in-zone", "Workloads with a pod in a zone (two edges)",
		where(`{path: "pods", some: [{path: "node.`+zonePath+`", eq: "$zone"}]}`),
		"(cluster, namespace, name) IN (SELECT cluster, namespace, workload FROM pods WHERE zone = '$zone')"),
	serviceList.page("unserved", "Services without a ready pod",
		`filter: {labelSelector: "team!=$team", where: [{path: "pods", every: [{path: "health", ne: "HEALTHY"}]}]}`, "ready_pods = 0 AND team <> '$team'"),
	configMapList.page("unused", "Unused ConfigMaps",
		`filter: {labelSelector: "team!=$team", where: [{path: "pods.totalCount", eq: 0}]}`, "pods = 0 AND team <> '$team'"),
	eventList.page("recent-events", "Events of about the last hour", where(`{path: "lastSeenAt", gt: "$hour"}`), "last_seen > $unixHour").orderedBy("last_seen DESC"),
}

func where(predicates string) string { return "filter: {where: [" + predicates + "]}" }

func questionNames() string {
	var names []string
	for _, q := range catalog {
		names = append(names, q.name)
	}
	return strings.Join(names, ", ")
}

// chooseQuestions returns the questions in a list of names. An empty list means all.
func chooseQuestions(list string) (chosen []fleetQuestion, err error) {
	if list == "" {
		return catalog, nil
	}
	for _, name := range commaList(list) {
		i := slices.IndexFunc(catalog, func(q fleetQuestion) bool { return q.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-questions: no question is called %q; there are %s", name, questionNames())
		}
		chosen = append(chosen, catalog[i])
	}
	return chosen, nil
}

func commaList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
