apiVersion: v1
kind: Service
metadata: {{- include "fleetgraph.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "fleetgraph.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      appProtocol: {{ empty .Values.tlsSecret | ternary "http" "https" }}
