apiVersion: v1
kind: Namespace
metadata: {name: NAMESPACE}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: NAMESPACE}
secrets: [{name: web}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: NAMESPACE}
data: {key: web}
---
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: NAMESPACE}
stringData: {key: value}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NAMESPACE-web}
spec:
  storageClassName: web
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {name: web, namespace: NAMESPACE}
  csi: {driver: example.com, volumeHandle: web}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: web, namespace: NAMESPACE}
spec: {storageClassName: web, volumeName: NAMESPACE-web, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: NAMESPACE, labels: {app: web}, annotations: {kwok.x-k8s.io/usage-memory: 32Mi}}
spec:
  nodeName: web
  serviceAccountName: web
  containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m, memory: 64Mi}}}]
  volumes:
    - {name: a, configMap: {name: web}}
    - {name: b, secret: {secretName: web}}
    - {name: c, persistentVolumeClaim: {claimName: web}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NAMESPACE}
spec:
  selector: {matchLabels: {part: front}}
  template:
    metadata: {labels: {app: web, part: front}}
    spec: {nodeName: web, containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: web}}]}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web, namespace: NAMESPACE}
spec:
  selector: {matchLabels: {part: store}}
  template:
    metadata: {labels: {app: web, part: store}}
    spec: {nodeName: web, containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: web}}]}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web, namespace: NAMESPACE}
spec:
  selector: {matchLabels: {part: agent}}
  template:
    metadata: {labels: {app: web, part: agent}}
    spec: {nodeName: web, containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: web}}]}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: web, namespace: NAMESPACE}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "web:1"}]}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: web, namespace: NAMESPACE}
spec:
  suspend: true
  template:
    metadata: {labels: {app: web, part: batch}}
    spec: {nodeName: web, containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: web}}]}], restartPolicy: Never}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: NAMESPACE}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: NAMESPACE, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.7], targetRef: {kind: Pod, namespace: web, name: web}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: NAMESPACE}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}, tls: [{secretName: web}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: NAMESPACE}
spec: {podSelector: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: NAMESPACE}
spec: {minAvailable: 1, selector: {matchLabels: {part: front}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: NAMESPACE}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 1}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: web, namespace: NAMESPACE}
spec: {hard: {count/leases.coordination.k8s.io: "10"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: web, namespace: NAMESPACE}
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Ti}}]}
---
apiVersion: v1
kind: Event
metadata: {name: web, namespace: NAMESPACE}
involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: NAMESPACE}
message: web
---
apiVersion: a.example.com/v1
kind: Widget
metadata: {name: web, namespace: NAMESPACE}
status: {conditions: [{type: Ready, status: "False", reason: web}]}
---
apiVersion: b.example.com/v1
kind: Widget
metadata: {name: web, namespace: NAMESPACE}
---
apiVersion: c.example.com/v1
kind: Widget
metadata: {name: web, namespace: NAMESPACE}
