package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var (
	sidecars     = [][]string{{"envoy", "linkerd-proxy", "oauth-proxy", "sql-proxy"}, {"fluent-bit", "otel-agent", "config-reloader"}}
	initializers = []string{"migrate", "wait-for-database", "fetch-secrets"}
	registries   = []string{"registry.example.com/", "images.example.net/prod/", "mirror.example.org/apps/"}
	ports        = []int32{80, 3000, 5000, 8000, 8080, 8443, 9000, 9090, 15001, 50051}
	probePaths   = []string{"/healthz", "/ready", "/health", "/-/ready", "/actuator/health", "/ping", "/livez"}
	settings     = []string{"URL", "HOST", "TIMEOUT", "POOL_SIZE", "TOKEN", "ENABLED", "TOPIC", "BUCKET", "RETRIES", "KEY_ID"}
	variables    = func() (names []string) {
		for _, subject := range subjects {
			for _, setting := range settings {
				names = append(names, strings.ToUpper(subject)+"_"+setting)
			}
		}
		return names
	}()
	gpuSteps    = quantities("1", "2", "4")
	cpuSteps    = quantities("10m", "25m", "50m", "75m", "100m", "150m", "200m", "250m", "300m", "500m", "750m", "1", "2")
	memorySteps = quantities("32Mi", "64Mi", "96Mi", "128Mi", "192Mi", "256Mi", "384Mi", "512Mi", "768Mi", "1Gi", "1536Mi", "2Gi", "4Gi")
)

func quantities(texts ...string) []resource.Quantity {
	parsed := make([]resource.Quantity, len(texts))
	for i, text := range texts {
		parsed[i] = resource.MustParse(text)
		_ = parsed[i].String() // It keeps the text, which spares every copy the formatting.
	}
	return parsed
}

// size is a container's name, and its requests as indexes of cpuSteps and memorySteps.
type size struct {
	name        string
	cpu, memory int
	// guaranteed means that its limits are its requests.
	guaranteed bool
}

// sizesOf returns an app's containers. Usage needs no more of a template than this.
func (c *cluster) sizesOf(index int) []size {
	d := c.roll(forSizes, index)
	sizes := append(make([]size, 0, 3), size{c.apps[index].name, 2 + d.intn(8), 2 + d.intn(8), d.percent(10)})
	for i := range pick(&d, []int{0, 0, 0, 0, 0, 0, 1, 1, 1, 2}) {
		sizes = append(sizes, size{pick(&d, sidecars[i]), d.intn(5), d.intn(4), sizes[0].guaranteed})
	}
	return sizes
}

// portOf returns the port of one of an app's containers.
func (c *cluster) portOf(index, container int) int32 {
	d := c.roll(forSizes, -1-index)
	return ports[(d.intn(len(ports))+container)%len(ports)]
}

// identity is what names an app's objects in one cluster.
type identity struct {
	*app
	index int
	// created is in seconds since the start, so it is negative.
	created int
	// revision is the hash of the template.
	revision, release string
	// uid is the workload's, and ownerUID that of the pods' controller.
	uid, ownerUID types.UID
	// prefix is what the pods' names begin with.
	prefix string
	// labels are the pods'.
	labels map[string]string
}

func (c *cluster) identityOf(index int) identity {
	d := c.roll(forApp, index)
	id := identity{app: &c.apps[index], index: index, created: -day/24 - d.intn(60*day), uid: d.uid()}
	id.revision = suffixed(suffixed("", d.intn(suffixes)), d.intn(suffixes))
	id.release = strconv.Itoa(d.intn(5)) + "." + strconv.Itoa(d.intn(40)) + "." + strconv.Itoa(d.intn(12))
	id.ownerUID, id.prefix = id.uid, id.name+"-"
	id.labels = map[string]string{"app": id.name, "team": pick(&d, teams), "app.kubernetes.io/version": id.release}
	if d.percent(40) {
		id.labels["app.kubernetes.io/instance"] = id.name + "-" + c.region
		id.labels["helm.sh/chart"] = id.name + "-0." + strconv.Itoa(d.intn(90)) + ".0"
	}
	switch id.kind {
	case deployment:
		id.ownerUID, id.prefix = d.uid(), id.prefix+id.revision+"-"
		id.labels["pod-template-hash"] = id.revision
	case statefulSet:
		id.labels["controller-revision-hash"] = id.prefix + id.revision
	case daemonSet:
		id.labels["controller-revision-hash"], id.labels["pod-template-generation"] = id.revision, "1"
	case job:
		id.labels["batch.kubernetes.io/controller-uid"], id.labels["controller-uid"] = string(id.uid), string(id.uid)
		id.labels["batch.kubernetes.io/job-name"], id.labels["job-name"] = id.name, id.name
	case noController:
		id.labels["run-id"] = d.hex("", 12)
	}
	return id
}

// template is what an app's pods have in common, with the API server's defaults filled in.
type template struct {
	identity
	annotations map[string]string
	spec        corev1.PodSpec
	qos         corev1.PodQOSClass
	// imageIDs has one entry for each container, and then for each init container.
	imageIDs []string
}

func (c *cluster) templateOf(index int) *template {
	d := c.roll(forTemplate, index)
	t := &template{identity: c.identityOf(index), annotations: map[string]string{"checksum/config": d.hex("", 64)}}
	t.spec = corev1.PodSpec{
		ServiceAccountName: t.name, DeprecatedServiceAccount: t.name, RestartPolicy: corev1.RestartPolicyAlways,
		DNSPolicy: corev1.DNSClusterFirst, SchedulerName: corev1.DefaultSchedulerName, SecurityContext: &corev1.PodSecurityContext{},
		TerminationGracePeriodSeconds: new(pick(&d, []int64{30, 30, 30, 10, 60, 120})),
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: t.name + "-config"}, DefaultMode: new(int32(0o644)),
		}}}},
	}
	if t.kind == job {
		t.spec.RestartPolicy = corev1.RestartPolicyOnFailure
	}
	if d.percent(30) {
		t.spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	}
	sizes := c.sizesOf(index)
	t.spec.Containers = make([]corev1.Container, len(sizes))
	for i, s := range sizes {
		repository := pick(&d, registries) + t.namespace + "/" + s.name
		t.spec.Containers[i] = newContainer(&d, s, d.hex(repository+":"+t.release+"-", 7), c.portOf(index, i))
		t.imageIDs = append(t.imageIDs, d.hex(repository+"@sha256:", 64))
	}
	t.equip(&d, &t.spec.Containers[0])
	if d.percent(20) {
		s := size{name: pick(&d, initializers), guaranteed: sizes[0].guaranteed}
		repository := pick(&d, registries) + "tools/" + s.name
		t.spec.InitContainers = []corev1.Container{newContainer(&d, s, repository+":1."+strconv.Itoa(d.intn(9)), 9901)}
		t.imageIDs = append(t.imageIDs, d.hex(repository+"@sha256:", 64))
	}
	if d.percent(40) {
		t.spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), FSGroup: new(int64(1000 + d.intn(9000)))}
	}
	t.qos = corev1.PodQOSBurstable
	if sizes[0].guaranteed {
		t.qos = corev1.PodQOSGuaranteed
	}
	return t
}

func newContainer(d *random, s size, image string, port int32) corev1.Container {
	container := corev1.Container{
		Name: s.name, Image: image, ImagePullPolicy: corev1.PullIfNotPresent, Env: environment(d, 1+d.intn(2)),
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		Ports: []corev1.ContainerPort{{ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: cpuSteps[s.cpu], corev1.ResourceMemory: memorySteps[s.memory]},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: memorySteps[s.memory+1+d.intn(3)]},
		},
	}
	if d.percent(50) {
		container.Resources.Limits[corev1.ResourceCPU] = cpuSteps[s.cpu+d.intn(4)]
	}
	if s.guaranteed {
		container.Resources.Limits = maps.Clone(container.Resources.Requests)
	}
	return container
}

// equip gives the app's own container what a sidecar goes without.
func (t *template) equip(d *random, main *corev1.Container) {
	port := main.Ports[0].ContainerPort
	main.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/etc/" + t.name, ReadOnly: true}}
	main.Env = append(environment(d, 2+d.intn(8)), corev1.EnvVar{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: metav1.ObjectNameField},
	}})
	if t.kind != job {
		main.ReadinessProbe = newProbe(d, port)
		if d.percent(70) {
			main.LivenessProbe = newProbe(d, port)
		}
	}
	if d.percent(40) {
		main.Args = []string{"--config=/etc/" + t.name + "/config.yaml", "--workers=" + strconv.Itoa(1+d.intn(32))}
	}
	if d.percent(30) {
		main.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(1000 + d.intn(9000))), AllowPrivilegeEscalation: new(false)}
	} else if d.percent(4) {
		main.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(0)), AllowPrivilegeEscalation: new(true), Privileged: new(true)}
	}
	if d.percent(3) {
		gpus := pick(d, gpuSteps)
		main.Resources.Requests[GPU], main.Resources.Limits[GPU] = gpus, gpus
	}
	if d.percent(50) {
		t.annotations["prometheus.io/scrape"], t.annotations["prometheus.io/port"] = "true", strconv.Itoa(int(port))
	}
}

func newProbe(d *random, port int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
			Path: pick(d, probePaths), Port: intstr.FromInt32(port), Scheme: corev1.URISchemeHTTP,
		}},
		TimeoutSeconds: int32(1 + d.intn(5)), PeriodSeconds: int32(5 + 5*d.intn(6)), SuccessThreshold: 1, FailureThreshold: int32(2 + d.intn(4)),
	}
}

func environment(d *random, count int) []corev1.EnvVar {
	env := make([]corev1.EnvVar, 0, count+1)
	for len(env) < count {
		v := corev1.EnvVar{Name: pick(d, variables)}
		switch d.intn(5) {
		case 0:
			v.Value = strconv.Itoa(1 + d.intn(5000))
		case 1:
			v.Value = "http://" + pick(d, subjects) + "-" + pick(d, roles) + "." + pick(d, teams) + ".svc.cluster.local:8080"
		case 2:
			v.Value = d.hex(pick(d, subjects)+"-", 8)
		default:
			v.Value = d.hex("", 8+d.intn(33))
		}
		if !slices.ContainsFunc(env, func(other corev1.EnvVar) bool { return other.Name == v.Name }) {
			env = append(env, v)
		}
	}
	return env
}
