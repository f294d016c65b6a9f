# What the simulated kubelets do. kwok plays a stage on each object that its selector matches.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-joins}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .status.phase, operator: DoesNotExist}
  next:
    statusTemplate: |
      phase: Running
      addresses:
        - {type: InternalIP, address: {{ Quote NodeIP }}}
        - {type: Hostname, address: {{ Quote .metadata.name }}}
      daemonEndpoints: {kubeletEndpoint: {Port: {{ NodePort }}}}
      conditions:
      {{ range NodeConditions }}
        - {{ merge (dict "lastHeartbeatTime" Now "lastTransitionTime" Now) . | toJson }}
      {{ end }}
---
# A bound pod first has containers that wait: to be created, or for ever for a bad image.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-is-admitted}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.metadata.annotations["fleetgraph.lab/behavior"]', operator: NotIn, values: [manual]}
      - {key: .status.phase, operator: In, values: [Pending]}
      - {key: .status.startTime, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $bad := eq (dig "metadata" "annotations" "fleetgraph.lab/behavior" "" .) "bad-image" }}
      startTime: {{ Quote Now }}
      hostIP: {{ Quote NodeIP }}
      conditions:
      {{ range list "Ready" "ContainersReady" }}
        - {type: {{ . }}, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ Quote Now }}}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          state:
            waiting:
              {{ if $bad }}
              reason: ImagePullBackOff
              message: {{ printf "Back-off pulling image %q" .image | Quote }}
              {{ else }}
              reason: ContainerCreating
              {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.metadata.annotations["fleetgraph.lab/behavior"]', operator: NotIn, values: [manual, bad-image]}
      - {key: .status.phase, operator: In, values: [Pending]}
      - {key: .status.startTime, operator: Exists}
  delay: {durationMilliseconds: 500, jitterDurationMilliseconds: 1500}
  next:
    statusTemplate: |
      {{ $ip := index (PodIPsWith .spec.nodeName (default false .spec.hostNetwork) .metadata.uid .metadata.name .metadata.namespace) 0 }}
      phase: Running
      podIP: {{ Quote $ip }}
      podIPs: [{ip: {{ Quote $ip }}}]
      conditions:
      {{ range list "Initialized" "Ready" "ContainersReady" }}
        - {type: {{ . }}, status: "True", reason: null, lastTransitionTime: {{ Quote Now }}}
      {{ end }}
      initContainerStatuses:
      {{ range .spec.initContainers }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          ready: true
          {{ if .restartPolicy }}
          started: true
          state: {running: {startedAt: {{ Quote Now }}}}
          {{ else }}
          state: {terminated: {reason: Completed, exitCode: 0, startedAt: {{ Quote Now }}, finishedAt: {{ Quote Now }}}}
          {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ Quote .name }}, image: {{ Quote .image }}, ready: true, started: true, state: {running: {startedAt: {{ Quote Now }}}}}
      {{ end }}
---
# The first crash comes at once, and each later one after a back-off.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-crashes}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.metadata.annotations["fleetgraph.lab/behavior"]', operator: In, values: [crash-loop]}
      - {key: .status.phase, operator: In, values: [Running]}
  delay:
    durationMilliseconds: 200
    durationFrom:
      expressionFrom: 'if .status.containerStatuses[0].restartCount > 0 then "30s" else "200ms" end'
  next:
    statusTemplate: |
      conditions:
      {{ range .status.conditions }}{{ if and (has .type (list "Ready" "ContainersReady")) (eq .status "True") }}
        - {type: {{ .type }}, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ Quote Now }}}
      {{ else }}
        - {type: {{ .type }}}
      {{ end }}{{ end }}
      containerStatuses:
      {{ range .status.containerStatuses }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          started: false
          restartCount: {{ add1 (toString .restartCount) }}
          state: {waiting: {reason: CrashLoopBackOff, message: back-off 30s restarting failed container}}
          lastState: {terminated: {reason: Error, exitCode: 1, startedAt: {{ Quote Now }}, finishedAt: {{ Quote Now }}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: job-pod-ends}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.metadata.annotations["fleetgraph.lab/behavior"]', operator: NotIn, values: [manual, crash-loop]}
      - {key: '.metadata.ownerReferences.[].kind', operator: In, values: [Job]}
      - {key: .status.phase, operator: In, values: [Running]}
  delay: {durationMilliseconds: 3000}
  next:
    statusTemplate: |
      {{ $fail := eq (dig "metadata" "annotations" "fleetgraph.lab/behavior" "" .) "fail" }}
      phase: {{ ternary "Failed" "Succeeded" $fail }}
      conditions:
      {{ range list "Ready" "ContainersReady" }}
        - {type: {{ . }}, status: "False", reason: {{ ternary "PodFailed" "PodCompleted" $fail }}, lastTransitionTime: {{ Quote Now }}}
      {{ end }}
      containerStatuses:
      {{ range .status.containerStatuses }}
        - name: {{ Quote .name }}
          image: {{ Quote .image }}
          started: false
          state:
            terminated:
              reason: {{ ternary "Error" "Completed" $fail }}
              exitCode: {{ ternary 1 0 $fail }}
              startedAt: {{ Quote .state.running.startedAt }}
              finishedAt: {{ Quote Now }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stops}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: '.metadata.annotations["fleetgraph.lab/behavior"]', operator: NotIn, values: [manual]}
  delay: {durationMilliseconds: 1000}
  next: {delete: true}
