package actions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// SetImage changes the image of a container or an init container. The name
// may be empty where there is one container.
func (w *Writer) SetImage(ctx context.Context, id, name, image string, dryRun bool) (*Result, error) {
	return w.writeByID(ctx, "workloadSetImage", id, dryRun, func(ctx context.Context, h *handle) error {
		// A pod template may hold such an image, and its pods are then refused.
		if image == "" || strings.TrimSpace(image) != image {
			return invalid("image", "an image may not be empty, or start or end with a space")
		}
		o, err := h.read(ctx)
		if err != nil {
			return err
		}
		found, err := findContainer(o, name)
		if err != nil {
			return err
		}
		// Custom kinds take no strategic patch. The test fails if the list has changed meanwhile.
		return h.patch(ctx, types.JSONPatchType, []fields{
			{"op": "test", "path": found.pointer + "/name", "value": found.name},
			{"op": "add", "path": found.pointer + "/image", "value": image},
		})
	})
}

// podSpecPaths are where most workloads, a CronJob and a pod hold their containers.
var podSpecPaths = []string{"spec/template/spec", "spec/jobTemplate/spec/template/spec", "spec"}

// slot is a container's name, and the JSON Pointer to it.
type slot struct{ name, pointer string }

func slotsOf(o *unstructured.Unstructured, list string) (slots []slot) {
	for _, spec := range podSpecPaths {
		containers, _, _ := unstructured.NestedSlice(o.Object, append(strings.Split(spec, "/"), list)...)
		for i, c := range containers {
			content, _ := c.(fields)
			if name, ok := content["name"].(string); ok {
				slots = append(slots, slot{name, fmt.Sprintf("/%s/%s/%d", spec, list, i)})
			}
		}
	}
	return slots
}

func findContainer(o *unstructured.Unstructured, name string) (slot, error) {
	main := slotsOf(o, "containers")
	if name == "" && len(main) == 1 {
		return main[0], nil
	}
	var names []string
	for _, s := range slices.Concat(main, slotsOf(o, "initContainers")) {
		if names = append(names, s.name); s.name == name {
			return s, nil
		}
	}
	switch {
	case len(names) == 0:
		return slot{}, invalid("id", "this %s has no containers", o.GetKind())
	case name == "":
		return slot{}, invalid("container", "say which container: %s", strings.Join(names, ", "))
	}
	return slot{}, invalid("container", "there is no container %.100q; there are: %s", name, strings.Join(names, ", "))
}
