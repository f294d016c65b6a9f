# What the gateway needs in every cluster. deploy/member.yaml has the same rules.

# The standard kinds, except Secrets. Most are watched only from their first use.
- apiGroups: [""]
  resources:
    - configmaps
    - events
    - limitranges
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - resourcequotas
    - serviceaccounts
    - services
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list, watch]
# Usage.
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
# To review a caller's access, and to notice when it changes.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, clusterroles, rolebindings, roles]
  verbs: [list, watch]
# To detect aggregated APIs, which may show each user different objects.
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [list]
