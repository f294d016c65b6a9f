package actions

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Problem is an expected failure of a write, which its caller may be shown.
type Problem struct {
	// Field is an argument, a path in the object, or empty. Code is one of package code's.
	Field, Message, Code string
}

func (p Problem) Error() string { return p.Message }

func invalid(field, format string, args ...any) Problem {
	return Problem{field, fmt.Sprintf(format, args...), code.BadUserInput}
}

// withheld ends a message that stands in for the API server's own.
const withheld = " (its words are withheld, as they may quote a Secret's value)"

var (
	// schemaFault matches each fault in the text, with no causes, by which a
	// server-side apply is refused for an unknown field or a wrong type.
	schemaFault = regexp.MustCompile(`(?m)(?:\): |^  )\.(\S+): (.*?)(?:, got .*)?$`)
	// harmlessFault matches the faults that quote nothing.
	harmlessFault = regexp.MustCompile(`^(field not declared in schema|expected [a-z (),]+)$`)
	// harmlessMessage matches whole messages that hold only names.
	harmlessMessage = regexp.MustCompile(`^(\w+ "[^"]*" (not found|is forbidden: User "[^"]*" cannot \w+ resource "secrets" in API group "" in the namespace "[^"]*")` +
		`|[\w "(),;:=/.-]*illegal base64 data at input byte \d+)$`)
)

// problemsOf returns at least one problem for the failure of a write to an object.
func problemsOf(err error, ref view.Ref) []Problem {
	var (
		problem Problem
		unknown unknownOutcome
		refusal apierrors.APIStatus
	)
	switch {
	case errors.As(err, &unknown):
		problems := problemsOf(unknown.error, ref)
		for i := range problems {
			problems[i].Message += "; the write may or may not have been made"
		}
		return problems
	case errors.As(err, &problem):
		return []Problem{problem}
	case code.Of(err) != "":
		return []Problem{{Message: err.Error(), Code: code.Of(err)}}
	case !errors.As(err, &refusal):
		return []Problem{errOddAnswer}
	}
	status, secret := refusal.Status(), ref.Kind == kinds.Secret.GroupKind
	if own := gatewayFault(ref.Cluster, err); own != nil {
		return problemsOf(own, ref)
	}
	if apierrors.IsUnexpectedServerError(err) {
		// The body is a proxy's or a router's, and may name hosts.
		return []Problem{{Code: codeOf(status), Message: fmt.Sprintf("cluster %q answered %d %s", ref.Cluster, status.Code, http.StatusText(int(status.Code)))}}
	}
	if problems := append(causesOf(status, secret), schemaFaultsOf(status, secret)...); len(problems) > 0 {
		return problems
	}
	if secret && !harmlessMessage.MatchString(status.Message) {
		status.Message = fmt.Sprintf("the API server answered %d %s%s", status.Code, http.StatusText(int(status.Code)), withheld)
	}
	return []Problem{{Message: status.Message, Code: codeOf(status)}}
}

func causesOf(status metav1.Status, secret bool) (problems []Problem) {
	if status.Details == nil {
		return nil
	}
	for _, cause := range status.Details.Causes {
		if cause.Field == "" {
			continue
		}
		if secret && !harmlessCause(cause) {
			cause.Message = cmp.Or(causeNames[cause.Type], "Refused") + " by the API server" + withheld
		}
		problems = append(problems, Problem{strings.TrimPrefix(cause.Field, "."), cause.Message, codeOf(status)})
	}
	return problems
}

var causeNames = map[metav1.CauseType]string{
	metav1.CauseTypeFieldValueInvalid:  "Found invalid",
	metav1.CauseTypeFieldValueRequired: "Required",
	metav1.CauseTypeTooLong:            "Found too long",
}

// harmlessCause reports whether a cause is known to quote none of a Secret's values.
func harmlessCause(cause metav1.StatusCause) bool {
	switch cause.Field {
	case "metadata.name", "metadata.namespace", "metadata.labels", "type":
		return true
	}
	return cause.Type == metav1.CauseTypeFieldManagerConflict ||
		cause.Message == field.Required(nil, "").ErrorBody() ||
		cause.Message == "Forbidden: field is immutable when `immutable` is set"
}

func schemaFaultsOf(status metav1.Status, secret bool) (problems []Problem) {
	if !strings.HasPrefix(status.Message, "failed to create typed patch object") {
		return nil
	}
	for _, fault := range schemaFault.FindAllStringSubmatch(status.Message, -1) {
		if !secret || harmlessFault.MatchString(fault[2]) {
			problems = append(problems, invalid(fault[1], "%s", fault[2]))
		}
	}
	return problems
}

func codeOf(status metav1.Status) string {
	switch status.Code {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType:
		return code.BadUserInput
	case http.StatusForbidden:
		return code.Forbidden
	case http.StatusNotFound:
		return code.NotFound
	case http.StatusRequestEntityTooLarge:
		return code.LimitExceeded
	case http.StatusConflict:
		if status.Reason == metav1.StatusReasonAlreadyExists {
			return code.AlreadyExists
		}
		return code.Conflict
	}
	// An apply that the server cannot convert to its kind is reported as the server's own fault.
	if strings.HasPrefix(status.Message, "failed to create typed patch object") || strings.HasPrefix(status.Message, "failed to convert new object") {
		return code.BadUserInput
	}
	return code.Unavailable
}

func forbidden(message string) error { return code.Errorf(code.Forbidden, "%s", message) }

func unavailable(format string, args ...any) error {
	return code.Errorf(code.Unavailable, format, args...)
}
