package main

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// random makes the parts of objects that differ. Random text keeps compression honest.
type random struct{ *rand.Rand }

func newDice(seed int) random { return random{rand.New(rand.NewPCG(1, uint64(seed)))} }

func (d random) hex(digits int) string {
	raw := make([]byte, (digits+1)/2)
	for i := range raw {
		raw[i] = byte(d.Uint32())
	}
	return hex.EncodeToString(raw)[:digits]
}

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// template returns a service's pod template. Every other one has a proxy beside the application.
func (d random) template(app string, withProxy bool) corev1.PodTemplateSpec {
	spec := corev1.PodSpec{
		ServiceAccountName: app,
		Containers:         []corev1.Container{d.container(app, 8080, 6)},
		Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app + "-config"}},
		}}},
	}
	if withProxy {
		spec.Containers = append(spec.Containers, d.container("proxy", 15001, 2))
	}
	return corev1.PodTemplateSpec{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{
			"app": app, "pod-template-hash": d.hex(10), "team": fmt.Sprint("team-", d.IntN(20)),
			"app.kubernetes.io/version": fmt.Sprintf("1.%d.%d", d.IntN(40), d.IntN(10)),
		},
		Annotations: map[string]string{"prometheus.io/scrape": "true", "checksum/config": d.hex(64)},
	}}
}

func (d random) container(name string, port int32, variables int) corev1.Container {
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}}}
	}
	env := []corev1.EnvVar{{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
	for range variables {
		env = append(env, corev1.EnvVar{Name: "SETTING_" + d.hex(6), Value: d.hex(8 + d.IntN(24))})
	}
	return corev1.Container{
		Name: name, Image: "registry.example.com/" + name + ":" + d.hex(8), Env: env,
		Ports:          []corev1.ContainerPort{{ContainerPort: port}},
		ReadinessProbe: probe("/ready"), LivenessProbe: probe("/healthz"),
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/" + name, ReadOnly: true}},
		Resources: corev1.ResourceRequirements{
			Requests: amounts(fmt.Sprint(50+10*d.IntN(20), "m"), fmt.Sprint(64*(1+d.IntN(8)), "Mi")), Limits: amounts("1", "1Gi"),
		},
	}
}

// mountToken adds the volume that admission gives each pod, under a name that no sibling shares.
func (d random) mountToken(spec *corev1.PodSpec) {
	name := "kube-api-access-" + d.hex(5)
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
		}},
	}})
	for i := range spec.Containers {
		c := &spec.Containers[i]
		c.VolumeMounts = append(c.VolumeMounts,
			corev1.VolumeMount{Name: name, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true})
	}
}

// running returns what a kubelet reports of a healthy pod, whose images have this digest.
func (d random) running(pod *corev1.Pod, digest string) corev1.PodStatus {
	started := metav1.NewTime(time.Now().Add(-time.Duration(60+d.IntN(1e6)) * time.Second))
	ip, host := fmt.Sprintf("10.244.%d.%d", d.IntN(256), 1+d.IntN(254)), fmt.Sprint("10.0.0.", 1+d.IntN(254))
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: pod.Status.QOSClass, StartTime: &started,
		PodIP: ip, PodIPs: []corev1.PodIP{{IP: ip}}, HostIP: host, HostIPs: []corev1.HostIP{{IP: host}},
	}
	for i, condition := range []corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodInitialized, corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{
			Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(started.Add(time.Duration(i) * time.Second)),
		})
	}
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, ImageID: c.Image + "@sha256:" + digest, ContainerID: "containerd://" + d.hex(64),
			Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
		})
	}
	return status
}
