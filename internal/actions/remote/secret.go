package remote

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
)

// withheld ends a message that replaces the API server's own.
const withheld = " (its message is withheld, as it may quote a Secret's value)"

// The fields that the API server may name although the request lacks them, and its causes that quote nothing.
var (
	secretFields = []string{
		"data", "type", "immutable", "data[tls.crt]", "data[tls.key]", "data[username]", "data[password]", "data[ssh-privatekey]",
		"data[.dockercfg]", "data[.dockerconfigjson]", "metadata.annotations[kubernetes.io/service-account.name]",
	}
	fixedCauses = []string{
		"Required value", "Forbidden: field is immutable when `immutable` is set", "field not declared in schema",
		"expected string", "expected boolean", "expected numeric (int or float)", "expected list", "expected map",
	}
	causeSummaries = map[metav1.CauseType]string{
		metav1.CauseTypeFieldValueInvalid:  "Found invalid",
		metav1.CauseTypeFieldValueRequired: "Required",
		metav1.CauseTypeTooLong:            "Found too long",
	}
)

// secretRequest is a request for a Secret. The API server, or an admission policy, may quote the Secret's
// values anywhere in its response. So a field or a message is passed on only if it equals one that was built
// here, from constants and from the names in the request. The one exception is the name of a conflicting field manager.
type secretRequest struct {
	cache.Key
	// user is the impersonated user, or empty.
	user string
	// body is nil unless the request carries the object.
	body map[string]any
}

func (r secretRequest) describe(status metav1.Status) (errs code.UserErrors) {
	known := r.knownCauses()
	for _, cause := range fieldCauses(status) {
		isConflict := status.Reason == metav1.StatusReasonConflict && cause.Type == metav1.CauseTypeFieldManagerConflict
		if !isConflict && !slices.Contains(known, cause.Message) {
			cause.Message = cmp.Or(causeSummaries[cause.Type], "Refused") + " by the API server" + withheld
		}
		if slices.Contains(secretFields, cause.Field) || hasPath(r.body, "."+cause.Field) {
			errs.Add(cause.Field, codeOf(status), "%s", cause.Message)
		}
	}
	if errs == nil {
		errs.Add("", codeOf(status), "%s", r.message(status))
	}
	return errs
}

// knownCauses adds to the fixed causes those for an invalid name, namespace, label or type.
func (r secretRequest) knownCauses() []string {
	object := unstructured.Unstructured{Object: r.body}
	secretType, _ := r.body["type"].(string)
	metadata := &metav1.ObjectMeta{Name: r.Name, Namespace: r.Namespace, Labels: object.GetLabels()}
	causes := append(slices.Clip(fixedCauses), field.Invalid(nil, cmp.Or(secretType, "Opaque"), apivalidation.FieldImmutableErrorMsg).ErrorBody())
	for _, err := range apivalidation.ValidateObjectMeta(metadata, true, apivalidation.NameIsDNSSubdomain, nil) {
		causes = append(causes, err.ErrorBody())
	}
	return causes
}

func (r secretRequest) message(status metav1.Status) string {
	if status.Message == fmt.Sprintf("secrets %q not found", r.Name) || status.Message == fmt.Sprintf("namespaces %q not found", r.Namespace) {
		return status.Message
	}
	if strings.Contains(status.Message, "illegal base64 data") {
		return "illegal base64 data in a value under data"
	}
	user := "the gateway's user"
	if r.user != "" {
		user = fmt.Sprintf("User %q", r.user)
	}
	for _, verb := range []string{"get", "create", "patch", "update", "delete"} {
		denial := fmt.Sprintf(`cannot %s resource "secrets" in API group "" in the namespace %q`, verb, r.Namespace)
		if strings.HasSuffix(status.Message, denial) {
			return fmt.Sprintf("secrets %q is forbidden: %s %s", r.Name, user, denial)
		}
	}
	return fmt.Sprintf("the API server answered %d %s%s", status.Code, http.StatusText(int(status.Code)), withheld)
}

// hasPath reports whether a path, such as .data.key or .data[key], consists only of keys in value.
func hasPath(value any, path string) bool {
	object, _ := value.(map[string]any)
	// The API server reports an invalid key of stringData under data.
	if rest, ok := strings.CutPrefix(path, ".data["); ok && hasPath(object["stringData"], "["+rest) {
		return true
	}
	for key, child := range object {
		for _, step := range []string{"." + key, "[" + key + "]"} {
			if rest, ok := strings.CutPrefix(path, step); ok && hasPath(child, rest) {
				return true
			}
		}
	}
	return path == ""
}
