# A pod spec that sets every field that a dashboard shows, to something other than its default.
dnsPolicy: Default
serviceAccountName: web
imagePullSecrets: [{name: registry}, {name: mirror}]
nodeSelector: {disk: ssd}
tolerations: [{key: busy, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 60}]
terminationGracePeriodSeconds: 45
initContainers:
  - {name: setup, image: "setup:1", command: [sh, -c, "echo \"<ready>\" && true"]}
containers:
  - name: app
    image: registry.example/app:2
    imagePullPolicy: Never
    workingDir: /srv
    command: [/app]
    args: [--greeting, "grüß\tdich"]
    ports: [{name: http, containerPort: 8080, hostPort: 80, hostIP: 127.0.0.1}, {containerPort: 53, protocol: UDP}]
    env:
      - {name: PLAIN, value: text}
      - {name: SECRET, valueFrom: {secretKeyRef: {name: keys, key: api, optional: true}}}
      - {name: SETTING, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}
      - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: keys, optional: true}}]
    volumeMounts: [{name: host, mountPath: /logs, subPath: app, readOnly: true}]
    resources:
      requests: {cpu: 250m, memory: 1.5Gi}
      limits: {cpu: "2", memory: 2Gi, nvidia.com/gpu: "1"}
    livenessProbe:
      httpGet: {scheme: HTTPS, host: localhost, port: http, path: /live, httpHeaders: [{name: X-Probe, value: live}]}
      initialDelaySeconds: 7
      timeoutSeconds: 2
      periodSeconds: 11
      failureThreshold: 5
      terminationGracePeriodSeconds: 9
    readinessProbe: {tcpSocket: {host: localhost, port: 8080}, successThreshold: 2}
    startupProbe: {exec: {command: [test, -f, /up]}}
  - name: rpc
    image: registry.example/rpc:3
    readinessProbe: {grpc: {port: 9000, service: health}}
volumes:
  - {name: host, hostPath: {path: /var/log, type: Directory}}
  - {name: scratch, emptyDir: {medium: Memory}}
  - {name: data, persistentVolumeClaim: {claimName: data, readOnly: true}}
  - {name: keys, secret: {secretName: keys, defaultMode: 256, optional: true, items: [{key: api, path: api.key, mode: 288}]}}
  - {name: settings, configMap: {name: settings, optional: true, items: [{key: mode, path: etc/mode}]}}
  - name: all
    projected:
      defaultMode: 292
      sources:
        - secret: {name: keys, optional: true, items: [{key: api, path: a, mode: 256}]}
        - configMap: {name: settings, items: [{key: mode, path: b}]}
        - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
        - serviceAccountToken: {path: token, audience: vault, expirationSeconds: 900}
