{{- $ingress := .Values.ingress }}
{{- if $ingress.enabled }}
{{- $host := required "ingress.enabled needs ingress.host" $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "fleetgraph.metadata" . | nindent 2 }}
  annotations: {{- toYaml $ingress.annotations | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "fleetgraph.name" . }}
                port: { name: http }
{{- end }}
