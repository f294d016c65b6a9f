# kwok looks up a pod's log file in an object of this kind with the pod's name.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logs.kwok.x-k8s.io
spec:
  group: kwok.x-k8s.io
  scope: Namespaced
  names: {kind: Logs, plural: logs, singular: logs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
