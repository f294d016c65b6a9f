# Lets the account of member.yaml act in a caller's name, as writes, logs and Secret values need.
# This right is equivalent to cluster-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleetgraph-member-impersonation
rules:
  - apiGroups: [""]
    resources: [groups, users]
    verbs: [impersonate]
  # The extra attributes of a service account's token. Add the extras that other callers' tokens carry.
  - apiGroups: [authentication.k8s.io]
    resources:
      - userextras/authentication.kubernetes.io/credential-id
      - userextras/authentication.kubernetes.io/node-name
      - userextras/authentication.kubernetes.io/node-uid
      - userextras/authentication.kubernetes.io/pod-name
      - userextras/authentication.kubernetes.io/pod-uid
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleetgraph-member-impersonation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fleetgraph-member-impersonation
subjects:
  - kind: ServiceAccount
    name: gateway
    namespace: fleetgraph-member
