# What a member cluster needs: an account with which a gateway elsewhere can read it.
# Apply this there, and run member-kubeconfig.sh to turn the account into a kubeconfig.
apiVersion: v1
kind: Namespace
metadata:
  name: fleetgraph-member
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gateway
  namespace: fleetgraph-member
automountServiceAccountToken: false
---
# Kubernetes fills this in with a token that lasts until the Secret is deleted.
apiVersion: v1
kind: Secret
metadata:
  name: gateway-token
  namespace: fleetgraph-member
  annotations:
    kubernetes.io/service-account.name: gateway
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetgraph-member
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fleetgraph-member
subjects:
  - kind: ServiceAccount
    name: gateway
    namespace: fleetgraph-member
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetgraph-member
rules:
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
