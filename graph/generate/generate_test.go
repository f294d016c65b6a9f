package main

import (
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// generatePod expands a schema in which Pod has only these fields, and returns all output as one text.
func generatePod(fields string, builtIn ...*kinds.Kind) (string, error) {
	s, err := expand([]*ast.Source{{Name: "test.graphqls", Input: `
		interface Resource { "Inherited." uid: String }
		type Cluster { pod: Pod }
		type Namespace implements Resource
		type Item { name: String! }
		type Pod implements Resource { ` + fields + ` }`}}, append(builtIn, kinds.Pod))
	if err != nil {
		return "", err
	}
	files, err := emit(s, newHandwritten(), map[string]string{})
	text := string(s.served()["test.graphqls"])
	for _, code := range files {
		text += string(code)
	}
	return strings.Join(strings.Fields(text), " "), err
}

func TestATypeIsAllThatAKindNeeds(t *testing.T) {
	text, err := generatePod(`dns: String @from(path: "spec.dnsPolicy")`)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`type Pod implements Resource { """ Inherited. """ uid: String dns: String }`,
		"type PodConnection {", "type PodChanges {",
		"func (query) Pods(", "func (subscription) Pods(", "func (m *Namespace) Pod(name string)",
		"return optional(string(m.src().Spec.DNSPolicy))",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the output lacks %s", want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for fields, cause := range map[string]string{
		`colour: String`:                         "Pod.colour: v1.Pod has no such field",
		`x: String @from(path: "spec.colour")`:   "v1.PodSpec has no field colour",
		`resources: Item`:                        "spec.resources or status.resources",
		`activeDeadlineSeconds: Int`:             "*int64 cannot be a Int",
		`priority: Int!`:                         "may be absent",
		`containers: Item`:                       "needs a type of the form [T!]!",
		`containers: [Item!]! volumes: [Item!]!`: "Item is already bound to v1.Container, so it cannot be bound to v1.Volume",
		`things: ThingConnection!`:               "no type Thing",
	} {
		if _, err := generatePod(fields); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: error %v, want one that says %q", fields, err, cause)
		}
	}
	if _, err := generatePod(`podIP: String`, kinds.Job); err == nil || !strings.Contains(err.Error(), "Job.batch has no type") {
		t.Errorf("a kind without a type: error %v", err)
	}
}
