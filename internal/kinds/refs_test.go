package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func refTexts(refs []Ref) []string {
	var texts []string
	for _, ref := range refs {
		text := fmt.Sprintf("%s %s %s/%s %s", ref.Relation, ref.Kind, ref.Namespace, ref.Name, ref.UID)
		if ref.Optional {
			text += "optional"
		}
		texts = append(texts, strings.TrimSpace(text))
	}
	return texts
}

func TestRefs(t *testing.T) {
	const (
		template = "template: {spec: {containers: [{name: a, envFrom: [{configMapRef: {name: c}}]}], volumes: [{name: v, ephemeral: {}}]}}"
		account  = "USES ServiceAccount ns/default"
	)
	templated := []string{"USES ConfigMap ns/c", account}
	for _, c := range []struct {
		kind *Kind
		text string
		want []string
	}{
		{Pod, `spec: {volumes: [{projected: {sources: [{secret: {name: s}}, {configMap: {name: c, optional: true}}]}}]}`,
			[]string{"USES ConfigMap ns/c optional", "USES Secret ns/s"}},
		{Pod, `spec: {initContainers: [{envFrom: [{configMapRef: {name: c}}]}], ephemeralContainers: [{envFrom: [{secretRef: {name: s}}]}]}`,
			[]string{"USES ConfigMap ns/c", "USES Secret ns/s"}},
		{Pod, `spec: {containers: [{env: [{value: x}, {valueFrom: {secretKeyRef: {name: s, optional: true}}}, {valueFrom: {configMapKeyRef: {name: c}}}]}],
  volumes: [{secret: {secretName: s}}, {configMap: {name: c, optional: true}}]}`, []string{"USES ConfigMap ns/c", "USES Secret ns/s"}},
		{Pod, `spec: {serviceAccountName: a, imagePullSecrets: [{name: pull}, {}], volumes: [{name: tmp, ephemeral: {}}, {persistentVolumeClaim: {claimName: data}}, {csi: {}}]}`,
			[]string{"USES PersistentVolumeClaim ns/data", "USES PersistentVolumeClaim ns/it-tmp", "USES Secret ns/pull", "USES ServiceAccount ns/a"}},
		{Deployment, "spec: {" + template + "}", templated},
		{CronJob, "spec: {jobTemplate: {spec: {" + template + "}}}", templated},
		{widget, "spec: {" + template + "}", templated},
		{widget, "spec: {template: {spec: {containers: 3}}}", nil},
		{widget, "spec: {template: {data: {a: b}}}", nil},
		{StatefulSet, `{spec: {ordinals: {start: 5}, volumeClaimTemplates: [{metadata: {name: data}}],
  template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: replaced}}]}}}, status: {replicas: 2}}`,
			[]string{"USES PersistentVolumeClaim ns/data-it-5", "USES PersistentVolumeClaim ns/data-it-6", account}},
		{Ingress, `spec: {rules: [{host: example.com}]}`, nil},
		{Ingress, `spec: {rules: [{http: {paths: [{backend: {resource: {kind: Bucket, name: b}}}]}}]}`, nil},
		{Ingress, `spec: {defaultBackend: {service: {name: web}}}`, []string{"ROUTES_TO Service ns/web"}},
		{Ingress, `spec: {tls: [{secretName: s}, {}], rules: [{http: {paths: [{backend: {service: {name: web}}}, {backend: {service: {name: web}}}]}}]}`,
			[]string{"ROUTES_TO Service ns/web", "USES Secret ns/s"}},
		{EndpointSlice, `{metadata: {labels: {kubernetes.io/service-name: web}}, endpoints: [{}, {targetRef: {kind: Node, name: n1}}, {targetRef: {kind: Pod, name: p, uid: u}}]}`,
			[]string{"BACKS Service ns/web", "ROUTES_TO Pod ns/p u"}},
		{ServiceAccount, `{secrets: [{name: a}], imagePullSecrets: [{name: b}]}`, []string{"USES Secret ns/a", "USES Secret ns/b"}},
		{PersistentVolumeClaim, `spec: {volumeName: v, storageClassName: fast}`, []string{"BINDS PersistentVolume /v", "PROVISIONED_BY StorageClass.storage.k8s.io /fast"}},
		{PersistentVolumeClaim, `spec: {storageClassName: ""}`, nil},
		{PersistentVolume, `metadata: {annotations: {volume.beta.kubernetes.io/storage-class: old}}`, []string{"PROVISIONED_BY StorageClass.storage.k8s.io /old"}},
		{HorizontalPodAutoscaler, `spec: {scaleTargetRef: {apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: r}}`, []string{"SCALES Rollout.argoproj.io ns/r"}},
		{Event, `involvedObject: {apiVersion: v1, kind: Pod, namespace: ns, name: p, uid: u}`, []string{"CONCERNS Pod ns/p u"}},
		{Event, `involvedObject: {kind: Node, namespace: default, name: n1, uid: n1}`, []string{"CONCERNS Node /n1"}},
		{Event, `involvedObject: {kind: Deployment, name: d}`, []string{"CONCERNS Deployment.apps ns/d"}},
		{Event, `involvedObject: {apiVersion: example.com/v1, kind: Node, namespace: ns, name: n1}`, []string{"CONCERNS Node.example.com ns/n1"}},
	} {
		r, o := load(t, c.kind, c.text)
		if got := refTexts(c.kind.Refs(o)); !slices.Equal(got, c.want) || len(slices.Collect(r.Suffixes("r:"))) != len(c.want) {
			t.Errorf("%s %s:\n got %q, terms %q\nwant %q", c.kind.Kind, c.text, got, r.Terms, c.want)
		}
	}
}

// Reflection finds the volume types, so that one added to the API fails here.
func TestEveryVolumeThatNamesASecretRefersToIt(t *testing.T) {
	var found int
	for volume := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		for field := range volume.Type.Elem().Fields() {
			if !strings.HasSuffix(field.Name, "SecretRef") && field.Name != "SecretName" {
				continue
			}
			found++
			value := "{name: s}"
			if field.Type.Kind() == reflect.String {
				value = "s"
			}
			pod := parse(t, Pod, fmt.Sprintf("spec: {volumes: [{%s: {%s: %s}}]}", volume.Name, field.Name, value))
			if got := refTexts(Pod.Refs(pod)); !slices.Equal(got, []string{"USES Secret ns/s"}) {
				t.Errorf("%s.%s: %q", volume.Name, field.Name, got)
			}
		}
	}
	if found < 10 {
		t.Errorf("found only %d such volume types", found)
	}
}

func TestPodSelectors(t *testing.T) {
	const none = "none"
	for _, c := range []struct {
		kind                 *Kind
		text, selector, term string
	}{
		{Service, `spec: {selector: {tier: a, app: web}}`, "app=web,tier=a", SelectorTerm("app", "web")},
		{Service, `spec: {selector: {}}`, none, ""},
		{Service, `spec: {type: ExternalName, selector: {app: web}}`, none, ""},
		{NetworkPolicy, `spec: {podSelector: {}}`, "", AnySelector},
		{NetworkPolicy, `spec: {podSelector: {matchExpressions: [{key: a, operator: NotIn, values: [x]}, {key: b, operator: In, values: [z]}]}}`, "a notin (x),b in (z)", SelectorTerm("b", "z")},
		{NetworkPolicy, `spec: {podSelector: {matchExpressions: [{key: b, operator: In, values: [x, z]}]}}`, "b in (x,z)", AnySelector},
		{PodDisruptionBudget, `spec: {selector: {}}`, "", AnySelector},
		{PodDisruptionBudget, `spec: {}`, none, ""},
		{PodDisruptionBudget, `spec: {selector: {matchExpressions: [{key: a, operator: Near}]}}`, none, ""},
	} {
		r, o := load(t, c.kind, c.text)
		got := none
		if selector, ok := c.kind.PodSelector(o); ok {
			got = selector.String()
		}
		if got != c.selector || strings.Join(r.Terms, " ") != c.term || !c.kind.SelectsPods {
			t.Errorf("%s %s: selector %q, terms %q", c.kind.Kind, c.text, got, r.Terms)
		}
	}
}

func TestImageTerms(t *testing.T) {
	const spec = "spec: {initContainers: [{image: 'setup:1'}], containers: [{image: 'web:2'}, {image: 'web:2'}]}"
	for k, text := range map[*Kind]string{Pod: spec, DaemonSet: "spec: {template: {" + spec + "}}", widget: "spec: {template: {" + spec + "}}"} {
		r, _ := load(t, k, text)
		if got := slices.Collect(r.Suffixes(ImagePrefix)); !slices.Equal(got, []string{"setup:1", "web:2"}) {
			t.Errorf("%s: %q", k.Kind, got)
		}
	}
}

func TestControllerTerms(t *testing.T) {
	const rollout = "apiVersion: argoproj.io/v1alpha1, kind: Rollout"
	for _, c := range []struct {
		kind          *Kind
		owner, custom string
		topLevel      bool
	}{
		{Pod, "controller: true, apiVersion: apps/v1, kind: ReplicaSet", "", false},
		{Pod, "controller: true, apiVersion: v1, kind: Node", "", false},
		{Pod, "controller: true, apiVersion: v1, kind: ReplicationController", "ReplicationController", false},
		{Pod, "controller: true, apiVersion: apps.kruise.io/v1, kind: StatefulSet", "StatefulSet.apps.kruise.io", false},
		{ReplicaSet, "controller: true, apiVersion: apps/v1, kind: Deployment", "", false},
		{ReplicaSet, "controller: true, " + rollout, "Rollout.argoproj.io", false},
		{ReplicaSet, rollout, "", true},
		{Job, "", "", true},
		{Job, "controller: true, apiVersion: batch/v1, kind: CronJob", "", false},
		{Deployment, "controller: true, apiVersion: example.com/v1, kind: Database", "", true},
		{ControllerRevision, "controller: true, apiVersion: apps/v1, kind: DaemonSet", "", false},
	} {
		r, _ := load(t, c.kind, "metadata: {ownerReferences: [{"+c.owner+"}]}")
		if strings.Join(slices.Collect(r.Suffixes(CustomControllerPrefix)), "") != c.custom || r.HasTerm(TopLevel) != c.topLevel {
			t.Errorf("%s under %s: %q", c.kind.Kind, c.owner, r.Terms)
		}
	}
}
