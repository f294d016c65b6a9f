apiVersion: v1
kind: ConfigMap
metadata: {{- include "fleetgraph.metadata" . | nindent 2 }}
data:
  config.json: | {{- include "fleetgraph.config" . | nindent 4 }}
  hub.kubeconfig: | {{- include "fleetgraph.hubKubeconfig" . | nindent 4 }}
