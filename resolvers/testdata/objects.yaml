apiVersion: v1
kind: Namespace
metadata: {name: shop, uid: ns-shop}
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata: {name: kube-system, uid: ns-system}
---
apiVersion: v1
kind: Node
metadata: {name: n1, uid: n1, labels: {node-role.kubernetes.io/control-plane: ""}}
spec:
  podCIDR: 10.0.0.0/24
  providerID: aws:///i-1
  unschedulable: true
  taints: [{key: gpu, effect: NoSchedule}]
status:
  addresses: [{type: InternalIP, address: 192.168.0.2}]
  capacity: {cpu: "4", memory: 16Gi, pods: "110", nvidia.com/gpu: "4", hugepages-2Mi: "0"}
  allocatable: {cpu: 3700m, memory: 15Gi, pods: "100", nvidia.com/gpu: "4"}
  conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-01-01T10:00:00Z"}]
  nodeInfo: {kubeletVersion: v1.34.1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, uid: web, generation: 5000000000}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: NotIn, values: [db]}]
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "web:2"}]}
status:
  observedGeneration: 5000000000
  collisionCount: 2
  replicas: 1
  readyReplicas: 1
  availableReplicas: 1
  updatedReplicas: 1
  conditions: [{type: Available, status: "True", reason: MinimumReplicasAvailable, lastUpdateTime: "2026-01-01T12:00:00+02:00"}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-1
  namespace: shop
  uid: web-1
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true}]
spec: {replicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1-a
  namespace: shop
  uid: web-1-a
  creationTimestamp: "2026-01-01T00:00:00Z"
  labels: {app: web, app.kubernetes.io/name: storefront, zone: b}
  managedFields: [{manager: kubelet}]
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: web-1, controller: true}]
spec:
  nodeName: n1
  dnsPolicy: ClusterFirst
  imagePullSecrets: [{name: registry}]
  tolerations: [{key: gpu, operator: Exists}]
  ephemeralContainers: [{name: debug, image: busybox}]
  containers:
    - name: app
      image: web:2
      args: [--port, "8080"]
      ports: [{containerPort: 8080, name: http}]
      env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: t}}}]
      volumeMounts: [{name: config, mountPath: /etc/web, readOnly: true}]
      resources:
        requests: {cpu: 700m, memory: 1.5Gi, nvidia.com/gpu: "1"}
        limits: {memory: 2Gi, nvidia.com/gpu: "1"}
      livenessProbe: {httpGet: {port: http, path: /healthz, httpHeaders: [{name: X-Probe, value: "1"}]}, periodSeconds: 10}
      readinessProbe: {tcpSocket: {port: 8080}}
      startupProbe: {grpc: {port: 9090, service: ""}}
  volumes:
    - {name: config, configMap: {name: settings, optional: true, defaultMode: 420, items: [{key: a, path: a.txt, mode: 0}]}}
    - {name: scratch, emptyDir: {sizeLimit: 1G}}
    - {name: both, projected: {sources: [{secret: {name: token}}]}}
    - {name: share, nfs: {server: files, path: /}}
status:
  phase: Running
  qosClass: Burstable
  podIPs: [{ip: 10.0.0.7}, {ip: "fd00::7"}]
  conditions: [{type: Ready, status: "True"}]
  containerStatuses:
    - name: app
      ready: true
      restartCount: 3
      state: {running: {startedAt: "2026-01-01T00:00:05Z"}}
      lastState: {terminated: {exitCode: 137, reason: OOMKilled}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop, uid: db}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]
status: {replicas: 3, currentReplicas: 2, updatedReplicas: 1, currentRevision: db-1, updateRevision: db-2}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system, uid: agent}
spec: {updateStrategy: {type: OnDelete}}
status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, numberAvailable: 2, numberMisscheduled: 1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: db-2, namespace: shop, uid: db-2}
revision: 2
data: {spec: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop, uid: report}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {containers: [{name: report}]}}}}
status: {active: [{name: report-1}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report-1
  namespace: shop
  uid: report-1
  ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, uid: report, controller: true}]
status: {active: 1}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: canary, namespace: shop, uid: canary}
spec:
  replicas: 2
  selector: {matchLabels: {app: canary}}
  template: {spec: {containers: [{name: canary}]}}
status: {conditions: [{type: Paused, status: "False"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: canary-a
  namespace: shop
  uid: canary-a
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: canary, uid: canary, controller: true}]
spec: {containers: [{name: canary}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: w, uid: w}
spec: {size: 9007199254740993, nothing: null, list: [null, 1]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, uid: svc-web}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 80, targetPort: http, nodePort: 30080}, {port: 81, targetPort: 8081}]
status: {loadBalancer: {ingress: [{ip: 203.0.113.1}]}}
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: shop, uid: svc-alias}
spec: {type: ExternalName, externalName: example.com}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web-x, namespace: shop, uid: web-x, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.7], conditions: {ready: false}, targetRef: {kind: Pod, namespace: shop, name: web-1-a}}]
ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop, uid: ing-web}
spec:
  defaultBackend: {resource: {kind: Bucket, name: static}}
  rules:
    - host: bare.example.com
    - http:
        paths:
          - {path: /a, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /b, backend: {service: {name: web, port: {name: admin}}}}
status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: all, namespace: shop, uid: np}
spec:
  podSelector: {}
  ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 80, endPort: 90}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, uid: cm}
data: {b: héllo}
binaryData: {a: AAEC}
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  namespace: shop
  uid: secret
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"t":"aHVudGVyMg=="}}'}
type: Opaque
data: {t: aHVudGVyMg==}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop, uid: sa}
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop, uid: pvc, annotations: {volume.beta.kubernetes.io/storage-class: old}}
spec: {storageClassName: new-a, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
status: {phase: Pending}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv, uid: pv}
spec: {capacity: {storage: 1T}, storageClassName: old, persistentVolumeReclaimPolicy: Retain, csi: {driver: ebs, volumeHandle: vol-1}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: legacy, uid: sc1, creationTimestamp: "2025-01-01T00:00:00Z", annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ebs
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: new-a, uid: sc2, creationTimestamp: "2026-01-01T00:00:00Z", annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}
provisioner: ebs
parameters: {type: gp3}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: new-b, uid: sc3, creationTimestamp: "2026-01-01T00:00:00Z", annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ebs
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: newest, uid: sc4, creationTimestamp: "2026-06-01T00:00:00Z"}
provisioner: ebs
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: caps, namespace: shop, uid: rq}
spec: {hard: {requests.cpu: "2", pods: "10", services: "0"}}
status: {hard: {requests.cpu: "2", services: "0"}, used: {requests.cpu: 500m, services: "0"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: shop, uid: lr}
spec: {limits: [{type: Container, default: {cpu: 750u}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop, uid: hpa}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
status:
  desiredReplicas: 0
  conditions: [{type: AbleToScale, status: "True"}]
  currentMetrics:
    - {type: Resource, resource: {name: cpu, current: {averageUtilization: 10}}}
    - {type: ""}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop, uid: pdb}
spec: {minAvailable: 50%}
status: {conditions: [{type: DisruptionAllowed, status: "False", observedGeneration: 4}]}
---
apiVersion: v1
kind: Event
metadata: {name: a-old-style, namespace: shop, uid: e1}
involvedObject: {kind: Pod, name: web-1-a, fieldPath: "spec.containers{app}"}
firstTimestamp: "2026-01-01T01:00:00Z"
lastTimestamp: "2026-01-01T02:00:00Z"
count: 4
---
apiVersion: v1
kind: Event
metadata: {name: b-series, namespace: shop, uid: e2}
eventTime: "2026-01-01T00:00:00.000000Z"
series: {count: 9, lastObservedTime: "2026-01-01T03:00:00.500000Z"}
reportingComponent: scheduler
---
apiVersion: v1
kind: Event
metadata: {name: c-once, namespace: shop, uid: e3}
eventTime: "2026-01-01T00:30:00.000000Z"
