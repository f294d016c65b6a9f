package resolvers_test

import "testing"

const webPod = `pod(cluster: "east", namespace: "shop", name: "web-1-a")`

func TestPodFields(t *testing.T) {
	f := newFleet(t)
	f.expect(`{ `+webPod+` { apiVersion kind createdAt deletionTimestamp annotations finalizers statusText readyText restarts
		health healthMessage phase podPhase message podIPs qosClass dnsPolicy imagePullSecrets priority podResources { limits { cpu } }
		ephemeralContainers { name status { ready } } conditions { type status reason lastTransitionTime }
		node { name } namespace { phase isSystem } workload { kind name } owners { kind controller object { name } } } }`,
		`{pod: {apiVersion: v1, kind: Pod, createdAt: "2026-01-01T00:00:00Z", deletionTimestamp: null, annotations: {}, finalizers: [],
		statusText: Running, readyText: 1/1, restarts: 3, health: HEALTHY, healthMessage: null, phase: Running, podPhase: RUNNING,
		message: null, podIPs: [10.0.0.7, "fd00::7"], qosClass: Burstable, dnsPolicy: ClusterFirst, imagePullSecrets: [registry],
		priority: null, podResources: null, ephemeralContainers: [{name: debug, status: null}],
		conditions: [{type: Ready, status: "True", reason: null, lastTransitionTime: null}],
		node: {name: n1}, namespace: {phase: Active, isSystem: false}, workload: {kind: Deployment, name: web},
		owners: [{kind: ReplicaSet, controller: true, object: {name: web-1}}]}}`)

	f.expect(`{ `+webPod+` { volumes { type configMap { name optional defaultMode items { key path mode } }
		emptyDir { medium sizeLimit { text value } } projected { sources { secret { name optional } } } } } }`,
		`{pod: {volumes: [
		{type: configMap, configMap: {name: settings, optional: true, defaultMode: 420, items: [{key: a, path: a.txt, mode: 0}]}, emptyDir: null, projected: null},
		{type: emptyDir, configMap: null, emptyDir: {medium: null, sizeLimit: {text: 1G, value: 1000000000}}, projected: null},
		{type: projected, configMap: null, emptyDir: null, projected: {sources: [{secret: {name: token, optional: false}}]}},
		{type: nfs, configMap: null, emptyDir: null, projected: null}]}}`)
}

func TestContainerFields(t *testing.T) {
	newFleet(t).expect(`{ `+webPod+` { containers { image workingDir command args ports { name containerPort hostPort }
		env { value valueFrom { secretKeyRef { name key } } } volumeMounts { mountPath readOnly }
		resources { requests { cpu memory gpu: value(name: "nvidia.com/gpu") } limits { cpu items { name text value } } }
		livenessProbe { periodSeconds initialDelaySeconds exec { command } httpGet { port httpHeaders { name value } } }
		readinessProbe { tcpSocket { port } } startupProbe { grpc { port service } }
		status { restartCount state { running { startedAt } waiting { reason } } lastState { terminated { exitCode signal reason } } }
		usage { cpu { used requests } memory { percent(of: LIMITS) } } } } }`,
		`{pod: {containers: [{image: "web:2", workingDir: null, command: [], args: [--port, "8080"],
		ports: [{name: http, containerPort: 8080, hostPort: null}],
		env: [{value: null, valueFrom: {secretKeyRef: {name: token, key: t}}}], volumeMounts: [{mountPath: /etc/web, readOnly: true}],
		resources: {requests: {cpu: 0.7, memory: 1610612736, gpu: 1},
		  limits: {cpu: null, items: [{name: memory, text: 2Gi, value: 2147483648}, {name: nvidia.com/gpu, text: "1", value: 1}]}},
		livenessProbe: {periodSeconds: 10, initialDelaySeconds: 0, exec: null, httpGet: {port: http, httpHeaders: [{name: X-Probe, value: "1"}]}},
		readinessProbe: {tcpSocket: {port: 8080}}, startupProbe: {grpc: {port: 9090, service: null}},
		status: {restartCount: 3, state: {running: {startedAt: "2026-01-01T00:00:05Z"}, waiting: null},
		  lastState: {terminated: {exitCode: 137, signal: null, reason: OOMKilled}}},
		usage: {cpu: {used: 0.07, requests: 0.7}, memory: {percent: 3.125}}}]}}`)
}

func TestNodeFields(t *testing.T) {
	newFleet(t).expect(`{ clusterNode(cluster: "east", name: "n1") { kind namespaceName namespace { name } statusText phase roles isWorker
		addresses { type address } podCIDR providerID unschedulable taints { key value effect timeAdded } conditions { lastUpdateTime }
		nodeInfo { kubeletVersion bootID } capacity { memory } allocatable { cpu } pods { totalCount }
		podSlots { capacity allocatable used percent } extendedResources { name allocatable used percent } } }`,
		`{clusterNode: {kind: Node, namespaceName: null, namespace: null, statusText: "Ready,SchedulingDisabled", phase: null,
		roles: [control-plane], isWorker: false, addresses: [{type: InternalIP, address: 192.168.0.2}], podCIDR: 10.0.0.0/24,
		providerID: "aws:///i-1", unschedulable: true, taints: [{key: gpu, value: null, effect: NoSchedule, timeAdded: null}],
		conditions: [{lastUpdateTime: "2026-01-01T10:00:00Z"}], nodeInfo: {kubeletVersion: v1.34.1, bootID: null},
		capacity: {memory: 17179869184}, allocatable: {cpu: 3.7}, pods: {totalCount: 1},
		podSlots: {capacity: 110, allocatable: 100, used: 1, percent: 1},
		extendedResources: [{name: nvidia.com/gpu, allocatable: 4, used: 1, percent: 25}]}}`)
}

func TestWorkloadFields(t *testing.T) {
	f := newFleet(t)
	f.expect(`{ deployment(cluster: "east", namespace: "shop", name: "web") { generation desiredReplicas selector { matchLabels text }
		strategy { type maxSurge maxUnavailable partition } template { labels containers { image status { ready } usage { metrics } } }
		rolloutStatus { observedGeneration collisionCount unavailableReplicas currentReplicas conditions { reason lastUpdateTime } }
		controller { name } pods { items { name } } replicaSets { items { name controller { name } strategy { type } } } } }`,
		`{deployment: {generation: 5000000000, desiredReplicas: 1, selector: {matchLabels: {app: web}, text: "app=web,tier notin (db)"},
		strategy: {type: RollingUpdate, maxSurge: 25%, maxUnavailable: 0, partition: null},
		template: {labels: {app: web}, containers: [{image: "web:2", status: null, usage: null}]},
		rolloutStatus: {observedGeneration: 5000000000, collisionCount: 2, unavailableReplicas: 0, currentReplicas: null,
		  conditions: [{reason: MinimumReplicasAvailable, lastUpdateTime: "2026-01-01T10:00:00Z"}]},
		controller: null, pods: {items: [{name: web-1-a}]}, replicaSets: {items: [{name: web-1, controller: {name: web}, strategy: null}]}}}`)

	f.expect(`{ statefulSets { items { strategy { partition } rolloutStatus { currentReplicas updateRevision } volumeClaimTemplates { name requests { storage } } } }
		daemonSets { items { desiredReplicas strategy { type maxSurge } rolloutStatus { replicas readyReplicas availableReplicas misscheduledReplicas } } }
		cronJobs { items { schedule activeJobNames rolloutStatus { replicas } template { containers { name } } jobs { items { active failed } } } } }`,
		`{statefulSets: {items: [{strategy: {partition: 2}, rolloutStatus: {currentReplicas: 2, updateRevision: db-2},
		  volumeClaimTemplates: [{name: data, requests: {storage: 1073741824}}]}]},
		daemonSets: {items: [{desiredReplicas: 5, strategy: {type: OnDelete, maxSurge: null},
		  rolloutStatus: {replicas: 4, readyReplicas: 3, availableReplicas: 2, misscheduledReplicas: 1}}]},
		cronJobs: {items: [{schedule: "@daily", activeJobNames: [report-1], rolloutStatus: null,
		  template: {containers: [{name: report}]}, jobs: {items: [{active: 1, failed: 0}]}}]}}`)
}

func TestCustomKinds(t *testing.T) {
	newFleet(t).expect(`{
		rollouts: resources(group: "argoproj.io", kind: "Rollout") { items { __typename apiVersion conditions { type status }
		  ... on Workload { desiredReplicas readyReplicas selector { text } template { containers { name } } pods { items { workload { name } } } } } }
		widgets: resources(group: "example.com", kind: "Widget") { items { __typename kind conditions { type } } }
		builtIn: resources(group: "apps", kind: "Deployment") { items { __typename } } }`,
		`{rollouts: {items: [{__typename: CustomWorkload, apiVersion: argoproj.io/v1alpha1, conditions: [{type: Paused, status: "False"}],
		  desiredReplicas: 2, readyReplicas: null, selector: {text: app=canary}, template: {containers: [{name: canary}]},
		  pods: {items: [{workload: {name: canary}}]}}]},
		widgets: {items: [{__typename: CustomResource, kind: Widget, conditions: []}]}, builtIn: {items: [{__typename: Deployment}]}}`)
}

func TestNetworkFields(t *testing.T) {
	newFleet(t).expect(`{
		services { items { type serviceType externalName selector { matchLabels } ports { targetPort nodePort } loadBalancerIngress { ip } pods { totalCount } } }
		endpointSlices { items { serviceName endpointPorts { name port } endpoints { ready serving terminating targetRef { namespaceName name } } } }
		ingresses { items { loadBalancerIngress { hostname } defaultBackend { serviceName servicePort resource { name } }
		  rules { host paths { backend { serviceName servicePort } } } } }
		networkPolicies { items { podSelector { text } egressRules { to { ipBlock { cidr } } } ingressRules { from { ipBlock { cidr } } ports { port endPort } } } } }`,
		`{services: {items: [
		  {type: ExternalName, serviceType: EXTERNAL_NAME, externalName: example.com, selector: null, ports: [], loadBalancerIngress: [], pods: {totalCount: 0}},
		  {type: LoadBalancer, serviceType: LOAD_BALANCER, externalName: null, selector: {matchLabels: {app: web}},
		   ports: [{targetPort: http, nodePort: 30080}, {targetPort: 8081, nodePort: null}], loadBalancerIngress: [{ip: 203.0.113.1}], pods: {totalCount: 1}}]},
		endpointSlices: {items: [{serviceName: web, endpointPorts: [{name: null, port: 8080}],
		  endpoints: [{ready: false, serving: null, terminating: false, targetRef: {namespaceName: shop, name: web-1-a}}]}]},
		ingresses: {items: [{loadBalancerIngress: [{hostname: lb.example.com}], defaultBackend: {serviceName: null, servicePort: null, resource: {name: static}},
		  rules: [{host: bare.example.com, paths: []},
		    {host: null, paths: [{backend: {serviceName: web, servicePort: 80}}, {backend: {serviceName: web, servicePort: admin}}]}]}]},
		networkPolicies: {items: [{podSelector: {text: ""}, egressRules: [], ingressRules: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 80, endPort: 90}]}]}]}}`)
}

func TestConfigAndStorageFields(t *testing.T) {
	newFleet(t).expect(`{
		configMaps { items { data binaryData keys { name size } } }
		secrets { items { type keys { name size } } }
		serviceAccounts { items { imagePullSecrets automountServiceAccountToken } }
		persistentVolumeClaims { items { phase size { text } capacity { storage } accessModes storageClassName } }
		persistentVolumes { items { size { value } reclaimPolicy storageClassName type csi { driver } } }
		cluster(name: "east") { defaultStorageClass { name parameters } } }`,
		`{configMaps: {items: [{data: {b: héllo}, binaryData: {a: AAEC}, keys: [{name: a, size: 3}, {name: b, size: 6}]}]},
		secrets: {items: [{type: Opaque, keys: [{name: t, size: 7}]}]},
		serviceAccounts: {items: [{imagePullSecrets: [registry], automountServiceAccountToken: null}]},
		persistentVolumeClaims: {items: [{phase: Pending, size: {text: 10Gi}, capacity: {storage: null}, accessModes: [ReadWriteOnce], storageClassName: old}]},
		persistentVolumes: {items: [{size: {value: 1000000000000}, reclaimPolicy: Retain, storageClassName: old, type: csi, csi: {driver: ebs}}]},
		cluster: {defaultStorageClass: {name: new-a, parameters: {type: gp3}}}}`)
}

func TestPolicyFields(t *testing.T) {
	newFleet(t).expect(`{
		resourceQuotas { items { quotas { name hard { value } used { text } percent } } }
		limitRanges { items { limits { default { cpu } max { cpu } } } }
		horizontalPodAutoscalers { items { desiredReplicas metrics { name target { averageUtilization value { value } } current { averageUtilization } } } }
		podDisruptionBudgets { items { minAvailable maxUnavailable selector { text } conditions { observedGeneration } } } }`,
		`{resourceQuotas: {items: [{quotas: [{name: pods, hard: {value: 10}, used: null, percent: null},
		  {name: requests.cpu, hard: {value: 2}, used: {text: 500m}, percent: 25}, {name: services, hard: {value: 0}, used: {text: "0"}, percent: null}]}]},
		limitRanges: {items: [{limits: [{default: {cpu: 0.00075}, max: {cpu: null}}]}]},
		horizontalPodAutoscalers: {items: [{desiredReplicas: 0, metrics: [
		  {name: cpu, target: {averageUtilization: 80, value: null}, current: {averageUtilization: 10}},
		  {name: queue, target: {averageUtilization: null, value: {value: 30}}, current: null}]}]},
		podDisruptionBudgets: {items: [{minAvailable: 50%, maxUnavailable: null, selector: null, conditions: [{observedGeneration: 4}]}]}}`)
}

func TestEventsComeLatestFirst(t *testing.T) {
	newFleet(t).expect(`{ namespace(cluster: "east", name: "shop") { events { items {
		firstSeenAt lastSeenAt count reportingComponent involvedObject { fieldPath } } } } }`,
		`{namespace: {events: {items: [
		{firstSeenAt: "2026-01-01T00:00:00Z", lastSeenAt: "2026-01-01T03:00:00.5Z", count: 9, reportingComponent: scheduler, involvedObject: {fieldPath: null}},
		{firstSeenAt: "2026-01-01T01:00:00Z", lastSeenAt: "2026-01-01T02:00:00Z", count: 4, reportingComponent: null, involvedObject: {fieldPath: "spec.containers{app}"}},
		{firstSeenAt: "2026-01-01T00:30:00Z", lastSeenAt: "2026-01-01T00:30:00Z", count: 1, reportingComponent: null, involvedObject: {fieldPath: null}}]}}}`)
}
