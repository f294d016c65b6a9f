# What a container uses, from its pod's annotations. metrics-server drops a pod that uses nothing,
# so pods that are not running have no sample.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterResourceUsage
metadata: {name: annotated}
spec:
  usages:
    - usage:
        cpu:
          expression: |
            Quantity(
              pod.status.phase != "Running" ? "0"
              : ("fleetgraph.lab/cpu." + container.name) in pod.metadata.annotations
                ? pod.metadata.annotations["fleetgraph.lab/cpu." + container.name]
              : "fleetgraph.lab/cpu" in pod.metadata.annotations ? pod.metadata.annotations["fleetgraph.lab/cpu"]
              : "5m"
            ) * ("fleetgraph.lab/drift" in pod.metadata.annotations ? 0.6 + 0.8 * Rand() : 1.0)
        memory:
          expression: |
            Quantity(
              pod.status.phase != "Running" ? "0"
              : ("fleetgraph.lab/memory." + container.name) in pod.metadata.annotations
                ? pod.metadata.annotations["fleetgraph.lab/memory." + container.name]
              : "fleetgraph.lab/memory" in pod.metadata.annotations ? pod.metadata.annotations["fleetgraph.lab/memory"]
              : "16Mi"
            ) * ("fleetgraph.lab/drift" in pod.metadata.annotations ? 0.9 + 0.2 * Rand() : 1.0)
---
# The four series of a kubelet's /metrics/resource that metrics-server needs.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Metric
metadata: {name: kubelet}
spec:
  path: /metrics/nodes/{nodeName}/metrics/resource
  metrics:
    - name: node_cpu_usage_seconds_total
      kind: counter
      dimension: node
      # The node's own 20m gives an empty node a sample too.
      value: node.CumulativeUsage("cpu") + 0.02 * node.SinceSecond()
    - name: node_memory_working_set_bytes
      kind: gauge
      dimension: node
      value: |
        Quantity("fleetgraph.lab/memory" in node.metadata.annotations ? node.metadata.annotations["fleetgraph.lab/memory"] : "256Mi")
        + Quantity("1") * node.Usage("memory")
    - name: container_cpu_usage_seconds_total
      kind: counter
      dimension: container
      labels: &container
        - {name: container, value: container.name}
        - {name: namespace, value: pod.metadata.namespace}
        - {name: pod, value: pod.metadata.name}
      value: pod.CumulativeUsage("cpu", container.name)
    - name: container_memory_working_set_bytes
      kind: gauge
      dimension: container
      labels: *container
      value: pod.Usage("memory", container.name)
