# One namespace's objects, with the edges that tools get wrong. NS stands for the namespace.
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: NS, labels: {app: web}}, spec: {
  serviceAccountName: robot,
  initContainers: [{name: init, image: i, envFrom: [{configMapRef: {name: init-only}}]}],
  containers: [{name: app, image: i, env: [{name: A, valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}]}],
  volumes: [{name: p, projected: {sources: [{secret: {name: projected}}]}}, {name: d, persistentVolumeClaim: {claimName: data}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other, namespace: NS}, spec: {containers: [{name: app, image: i}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: NS}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {
    serviceAccountName: robot,
    containers: [{name: app, image: i, envFrom: [{configMapRef: {name: init-only}}, {secretRef: {name: projected}}]}],
    volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: init-only, namespace: NS}}
---
{apiVersion: v1, kind: Secret, metadata: {name: projected, namespace: NS}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: NS}, imagePullSecrets: [{name: projected}]}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: NS},
  spec: {volumeName: NS, storageClassName: NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS},
  spec: {claimRef: {namespace: NS, name: data}, storageClassName: NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /d}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: d.example}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: manual, namespace: NS}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: alias, namespace: NS}, spec: {type: ExternalName, externalName: a.example, selector: {app: web}}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: manual-1, namespace: NS, labels: {kubernetes.io/service-name: manual}},
  addressType: IPv4, endpoints: [{addresses: [10.0.0.1], targetRef: {kind: Pod, namespace: NS, name: other}}, {addresses: [10.0.0.2]}]}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: host-only, namespace: NS}, spec: {rules: [{host: a.example}], tls: [{secretName: projected}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: bucket, namespace: NS},
  spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {resource: {apiGroup: example.com, kind: Bucket, name: web}}}]}}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: default, namespace: NS}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: all, namespace: NS}, spec: {podSelector: {}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: NS}, spec: {selector: {}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: none, namespace: NS}, spec: {maxUnavailable: 1}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: NS},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2}}
