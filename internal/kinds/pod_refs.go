package kinds

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// podTargets is what a pod spec can refer to.
var podTargets = []cache.Kind{ConfigMap.GroupKind, PersistentVolumeClaim.GroupKind, Secret.GroupKind, ServiceAccount.GroupKind}

func podRefs(pod *corev1.Pod, refs *RefList) {
	refs.addPodSpec(&pod.Spec)
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			refs.Add(Uses, PersistentVolumeClaim, pod.Name+"-"+volume.Name)
		}
	}
}

// addTemplate adds what the pods made from a template will use.
func (l *RefList) addTemplate(spec *corev1.PodSpec) {
	l.addPodSpec(spec)
	if serviceAccountOf(spec) == "" {
		// Admission fills this in on pods, but not on templates.
		l.Add(Uses, ServiceAccount, "default")
	}
}

func serviceAccountOf(spec *corev1.PodSpec) string {
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
}

func (l *RefList) addPodSpec(spec *corev1.PodSpec) {
	l.Add(Uses, ServiceAccount, serviceAccountOf(spec))
	for _, secret := range spec.ImagePullSecrets {
		l.Add(Uses, Secret, secret.Name)
	}
	for _, c := range spec.InitContainers {
		l.addEnv(c.Env, c.EnvFrom)
	}
	for _, c := range spec.Containers {
		l.addEnv(c.Env, c.EnvFrom)
	}
	for _, c := range spec.EphemeralContainers {
		l.addEnv(c.Env, c.EnvFrom)
	}
	for i := range spec.Volumes {
		l.addVolume(&spec.Volumes[i].VolumeSource)
	}
}

func (l *RefList) addEnv(env []corev1.EnvVar, envFrom []corev1.EnvFromSource) {
	for _, variable := range env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			l.addOptional(Uses, ConfigMap, ref.Name, ref.Optional)
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			l.addOptional(Uses, Secret, ref.Name, ref.Optional)
		}
	}
	for _, source := range envFrom {
		if ref := source.ConfigMapRef; ref != nil {
			l.addOptional(Uses, ConfigMap, ref.Name, ref.Optional)
		}
		if ref := source.SecretRef; ref != nil {
			l.addOptional(Uses, Secret, ref.Name, ref.Optional)
		}
	}
}

func (l *RefList) addVolume(v *corev1.VolumeSource) {
	switch {
	case v.ConfigMap != nil:
		l.addOptional(Uses, ConfigMap, v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.Secret != nil:
		l.addOptional(Uses, Secret, v.Secret.SecretName, v.Secret.Optional)
	case v.PersistentVolumeClaim != nil:
		l.Add(Uses, PersistentVolumeClaim, v.PersistentVolumeClaim.ClaimName)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				l.addOptional(Uses, ConfigMap, ref.Name, ref.Optional)
			}
			if ref := source.Secret; ref != nil {
				l.addOptional(Uses, Secret, ref.Name, ref.Optional)
			}
		}
	default:
		if secret := driverSecret(v); secret != nil {
			l.Add(Uses, Secret, secret.Name)
		}
	}
}

// driverSecret returns the Secret that holds a volume driver's credentials, or nil.
func driverSecret(v *corev1.VolumeSource) *corev1.LocalObjectReference {
	switch {
	case v.CSI != nil:
		return v.CSI.NodePublishSecretRef
	case v.AzureFile != nil:
		return &corev1.LocalObjectReference{Name: v.AzureFile.SecretName}
	case v.CephFS != nil:
		return v.CephFS.SecretRef
	case v.Cinder != nil:
		return v.Cinder.SecretRef
	case v.FlexVolume != nil:
		return v.FlexVolume.SecretRef
	case v.ISCSI != nil:
		return v.ISCSI.SecretRef
	case v.RBD != nil:
		return v.RBD.SecretRef
	case v.ScaleIO != nil:
		return v.ScaleIO.SecretRef
	case v.StorageOS != nil:
		return v.StorageOS.SecretRef
	}
	return nil
}
