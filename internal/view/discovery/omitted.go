package discovery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	// maxOmittedNames is the most kinds that the message of a gap names.
	maxOmittedNames = 25
	// kindsPerUnit is how many of a catalog's kinds cost as much to examine as one record.
	kindsPerUnit = 4
)

// Omission describes a query for objects of any kind that did not look in all custom kinds.
type Omission struct {
	Clusters []view.Cluster
	// Namespaces are those that the query named.
	Namespaces []string
	// Namespaced says that cluster-scoped objects could not have been in the answer.
	Namespaced bool
	// Named are the kinds that it looked in besides the default ones.
	Named []string
	// Argument is where the caller can name kinds.
	Argument string
}

// Gaps returns one gap that names the custom kinds left out, or none if there are none.
// The gap has no cluster if it is about several.
func (o Omission) Gaps() []view.Gap {
	omitted, gap := map[cache.Kind]bool{}, view.Gap{Reason: view.GapOmitted}
	for _, c := range o.Clusters {
		o.eachKind(c, func(kind cache.Kind) {
			if len(omitted) == 0 {
				gap.Cluster = c.Name()
			} else if gap.Cluster != c.Name() {
				gap.Cluster = ""
			}
			omitted[kind] = true
		})
	}
	if len(omitted) == 0 {
		return nil
	}
	names := make([]string, 0, len(omitted))
	for kind := range omitted {
		names = append(names, kind.String())
	}
	slices.Sort(names)
	if rest := len(names) - maxOmittedNames; rest > 0 {
		names = append(names[:maxOmittedNames], fmt.Sprintf("and %d more", rest))
	}
	gap.Message = fmt.Sprintf("these custom kinds are left out unless %s names them: %s", o.Argument, strings.Join(names, ", "))
	return []view.Gap{gap}
}

// eachKind visits the kinds left out in a cluster. The kind "*" stands for those of a group whose discovery failed.
func (o Omission) eachKind(c view.Cluster, visit func(cache.Kind)) {
	catalog, gap := c.Catalog()
	if gap != nil || !c.View().Spend(len(catalog.Kinds)/kindsPerUnit) {
		return
	}
	workloads := c.CustomWorkloads(o.Namespaces)
	for kind, served := range catalog.Kinds {
		couldMatch := isCustomGroup(kind.Group) && (served.Namespaced || !o.Namespaced)
		if couldMatch && !slices.Contains(workloads, kind) && !IsNamed(kind, o.Named) {
			visit(kind)
		}
	}
	for group := range catalog.FailedGroups() {
		if isCustomGroup(group) {
			visit(cache.Kind{Group: group, Kind: "*"})
		}
	}
}
