// Package compare finds how a workload differs between clusters.
package compare

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Comparison is one workload across clusters.
type Comparison struct {
	// Workloads are in the order of their clusters.
	Workloads []view.Object
	// MissingFrom names the clusters that are known not to have it.
	MissingFrom []string
	Differences []Difference
	Coverage    view.Coverage
}

// Difference is a setting that is not the same everywhere.
type Difference struct {
	// Field is kind, replicas, image, command, args, envFrom, env.NAME,
	// resources.requests.NAME or resources.limits.NAME.
	Field string
	// Container is nil for a setting of the workload itself.
	Container *string
	// Values has one for each of the comparison's workloads.
	Values []ClusterValue
}

// ClusterValue is a setting in one cluster.
type ClusterValue struct {
	Cluster string
	// Value is nil where it is not set.
	Value *string
}

// settingName is a container's name, or nothing, and a field.
type settingName [2]string

// setting is a value as it is shown, and in a form that is equal for equal values.
type setting struct {
	text     string
	quantity cache.Quantity
	numeric  bool
}

func (s setting) equals(other setting) bool {
	if s.numeric && other.numeric {
		return s.quantity == other.quantity
	}
	return s == other
}

// Workloads returns how the top-level workloads that match a filter differ. The
// filter should name one namespace and one name.
func Workloads(v *view.View, filter *filters.Filter) (*Comparison, error) {
	l, err := listing.New(v, listing.Request{Scope: scopes.Workloads(), Filter: filter})
	if err != nil {
		return nil, err
	}
	c := &Comparison{Workloads: slices.Collect(l.All()), Coverage: l.Coverage()}
	for _, cluster := range l.Clusters {
		found := slices.ContainsFunc(c.Workloads, func(o view.Object) bool { return l.SameServer(o.Cluster.Name(), cluster.Name()) })
		unsure := slices.ContainsFunc(c.Coverage.Gaps, func(g view.Gap) bool { return l.SameServer(g.Cluster, cluster.Name()) && g.Reason != view.GapNotServed })
		if !found && !unsure {
			c.MissingFrom = append(c.MissingFrom, cluster.Name())
		}
	}
	c.Differences = differences(c.Workloads)
	return c, nil
}

func differences(workloads []view.Object) (found []Difference) {
	all, names := make([]map[settingName]setting, len(workloads)), map[settingName]setting{}
	for i, o := range workloads {
		all[i] = settingsOf(o)
		maps.Copy(names, all[i])
	}
	for _, name := range slices.SortedFunc(maps.Keys(names), func(a, b settingName) int { return slices.Compare(a[:], b[:]) }) {
		d, same := Difference{Field: name[1]}, true
		if name[0] != "" {
			d.Container = &name[0]
		}
		for i, o := range workloads {
			value := ClusterValue{Cluster: o.Cluster.Name()}
			s, set := all[i][name]
			if set {
				value.Value = &s.text
			}
			d.Values, same = append(d.Values, value), same && set && s.equals(names[name])
		}
		if !same {
			found = append(found, d)
		}
	}
	return found
}

func settingsOf(o view.Object) map[settingName]setting {
	settings := map[settingName]setting{{"", "kind"}: {text: kinds.NameOf(o.Kind.GroupKind)}}
	// A DaemonSet's count follows the cluster's nodes, and is not a setting.
	if o.Desired != cache.Unknown && o.Kind != kinds.DaemonSet {
		settings[settingName{"", "replicas"}] = asJSON(o.Desired)
	}
	template := o.Kind.PodTemplate(o.Decode())
	if template == nil {
		return settings
	}
	for _, c := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for field, s := range containerSettings(&c) {
			settings[settingName{c.Name, field}] = s
		}
	}
	return settings
}

func containerSettings(c *corev1.Container) map[string]setting {
	settings := map[string]setting{"image": {text: c.Image}}
	for field, words := range map[string][]string{"command": c.Command, "args": c.Args} {
		if len(words) > 0 {
			settings[field] = asJSON(words)
		}
	}
	if len(c.EnvFrom) > 0 {
		settings["envFrom"] = asJSON(c.EnvFrom)
	}
	for _, variable := range c.Env {
		settings["env."+variable.Name] = setting{text: variable.Value}
		if variable.ValueFrom != nil {
			settings["env."+variable.Name] = asJSON(variable.ValueFrom)
		}
	}
	for prefix, list := range map[string]corev1.ResourceList{"resources.requests.": c.Resources.Requests, "resources.limits.": c.Resources.Limits} {
		for name, quantity := range list {
			settings[prefix+string(name)] = setting{quantity.String(), cache.NewQuantity(quantity), true}
		}
	}
	return settings
}

func asJSON(value any) setting {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // Kubernetes' own types always encode
	}
	return setting{text: string(text)}
}
