{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled }}
# The metrics name clusters and need no token, so they stay off the Service that may be public.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fleetgraph.name" . | trunc 55 }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fleetgraph.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "fleetgraph.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9090, targetPort: metrics }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "fleetgraph.metadata" . | nindent 2 }}
  {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "fleetgraph.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - { port: metrics, path: /metrics, interval: {{ quote $monitor.interval }} }
{{- end }}
