package kinds

import (
	"slices"
	"strings"
)

// terminating is the status of most objects between a delete and their removal.
const terminating = "Terminating"

// unobserved explains a status that is about an earlier generation.
const unobserved = "Waiting for the controller to see the latest spec"

// explain joins the parts of a message that are not empty, most general first.
func explain(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}
