{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: shop, labels: {team: retail}}}
---
apiVersion: v1
kind: Node
metadata: {name: n1, uid: n1, labels: {example.com/zone: a}}
status: {allocatable: {cpu: "2", memory: 4Gi}, nodeInfo: {kubeletVersion: v1.33.0}}
---
apiVersion: v1
kind: Node
metadata: {name: n2, uid: n2, labels: {example.com/zone: b}}
status: {allocatable: {cpu: "8", memory: 16Gi}, nodeInfo: {kubeletVersion: v1.34.1}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web, namespace: shop, uid: web}
spec: {replicas: 2, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: nginx}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: idle, namespace: shop, uid: idle}
spec: {replicas: 0, paused: true, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}, template: {metadata: {labels: {app: idle}}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop, uid: pdb}, spec: {selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop, uid: svc}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: shop, uid: token}, data: {password: aHVudGVyMg==}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  uid: web-0
  creationTimestamp: "2020-01-01T00:00:00Z"
  labels: {app: web, size: 1Gi}
  annotations: {restarted: "2020-06-01T00:00:00Z"}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec:
  nodeName: n1
  containers:
    - {name: app, image: nginx, args: [--verbose], resources: {requests: {cpu: "1"}, limits: {memory: 1Gi}}}
    - {name: proxy, image: envoy, securityContext: {allowPrivilegeEscalation: false}}
status:
  phase: Running
  podIP: 10.0.0.1
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: app, restartCount: 7, ready: true, state: {running: {}}}, {name: proxy, ready: true, state: {running: {}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  uid: web-1
  creationTimestamp: "2100-01-01T00:00:00Z"
  labels: {app: web, size: 512Mi}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec:
  nodeName: n2
  hostPID: true
  containers: [{name: app, image: nginx, resources: {requests: {cpu: 500m}, limits: {memory: 256Mi}}}]
status:
  phase: Running
  podIP: 10.0.0.2
  conditions: [{type: Ready, status: "True"}]
  containerStatuses: [{name: app, restartCount: 1, ready: true, state: {running: {}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: lone, namespace: lab, uid: lone, creationTimestamp: "2021-01-01T00:00:00Z"}
spec: {containers: [{name: shell, image: busybox, envFrom: [{secretRef: {name: gone}}]}]}
status: {phase: Pending}
