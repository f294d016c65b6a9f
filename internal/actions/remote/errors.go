package remote

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

var (
	// ErrMalformedResponse is the error for a response that cannot be decoded.
	ErrMalformedResponse = code.NewUserError("", code.Unavailable, "the cluster's response is not a valid Kubernetes API response")
	// ErrOutOfTime is the error for a write that was not sent because its context had ended.
	ErrOutOfTime = code.NewUserError("", code.LimitExceeded, "the operation ran out of time before this write was sent")
)

// Invalid returns a BAD_USER_INPUT error for an argument, or for a path in an object.
func Invalid(field, format string, args ...any) error {
	return code.NewUserError(field, code.BadUserInput, format, args...)
}

// UnknownCluster returns the error for an argument that names a cluster which v does not have.
func UnknownCluster(v *view.View, field, name string) error {
	if err := v.ClustersUnread(); err != nil {
		return code.NewUserError(field, code.Unavailable, "%s", err)
	}
	return code.NewUserError(field, code.NotFound, "there is no cluster %.100q", name)
}

// GatewayError returns an error if the API server rejected the gateway and not the caller, and otherwise nil.
// The server's own message would disclose the gateway's user name.
func GatewayError(cluster string, err error) error {
	switch {
	case apierrors.IsUnauthorized(err):
		return unavailable("cluster %q: its API server refuses the gateway's credentials", cluster)
	case access.IsImpersonationRefused(err):
		return code.Errorf(code.Forbidden, "cluster %q: the gateway has not been given the right to impersonate you", cluster)
	}
	return nil
}

// UserErrors returns at least one user error for err, which is not nil. It quotes only errors that have a code.
func UserErrors(err error) code.UserErrors {
	if all, ok := errors.AsType[code.UserErrors](err); ok {
		return all
	}
	if one, ok := errors.AsType[code.UserError](err); ok {
		return code.UserErrors{one}
	}
	if code.Of(err) != "" {
		return code.UserErrors{{Code: code.Of(err), Message: err.Error()}}
	}
	return code.UserErrors{ErrMalformedResponse}
}

func noConfig(cluster string) error {
	return unavailable("cluster %q: the gateway has no usable configuration for it", cluster)
}

func unavailable(format string, args ...any) error {
	return code.Errorf(code.Unavailable, format, args...)
}

// translate replaces an API server's error with the user errors that describe makes of its status.
// Of the status itself it keeps only the code and the reason.
func (c *Client) translate(err error, describe func(metav1.Status) code.UserErrors) error {
	var response apierrors.APIStatus
	if !errors.As(err, &response) {
		return err
	}
	if own := GatewayError(c.cluster, err); own != nil {
		return own
	}
	status := response.Status()
	var errs code.UserErrors
	if apierrors.IsUnexpectedServerError(err) {
		// The body comes from a proxy or a router, and may name hosts.
		errs.Add("", codeOf(status), "cluster %q answered %d %s", c.cluster, status.Code, http.StatusText(int(status.Code)))
	} else {
		errs = describe(status)
	}
	return errors.Join(errs, &apierrors.StatusError{ErrStatus: metav1.Status{Code: status.Code, Reason: status.Reason}})
}

// describe quotes a status: one error for each field at fault, or else its message.
func describe(status metav1.Status) (errs code.UserErrors) {
	for _, cause := range fieldCauses(status) {
		errs.Add(cause.Field, codeOf(status), "%s", cause.Message)
	}
	if errs == nil {
		errs.Add("", codeOf(status), "%s", status.Message)
	}
	return errs
}

// A server-side apply with an unknown field or a wrong type fails with a message that has no structured causes.
const schemaErrorPrefix = "failed to create typed patch object"

// schemaError matches the path and the cause of each error in such a message.
var schemaError = regexp.MustCompile(`(?m)(?:\): |^  )\.(\S+): (.*?)(?:, got .*)?$`)

// fieldCauses returns the causes of a status that name a field.
func fieldCauses(status metav1.Status) (causes []metav1.StatusCause) {
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field != "" {
				cause.Field = strings.TrimPrefix(cause.Field, ".")
				causes = append(causes, cause)
			}
		}
	}
	if strings.HasPrefix(status.Message, schemaErrorPrefix) {
		for _, match := range schemaError.FindAllStringSubmatch(status.Message, -1) {
			causes = append(causes, metav1.StatusCause{Field: match[1], Message: match[2]})
		}
	}
	return causes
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
	// The API server responds with 500 to an apply that it cannot convert to its kind.
	if strings.HasPrefix(status.Message, schemaErrorPrefix) || strings.HasPrefix(status.Message, "failed to convert new object") {
		return code.BadUserInput
	}
	return code.Unavailable
}

// isRejection reports whether an error means that the request was not carried out. A 5xx does not: a proxy responds
// with 502, 503 or 504 when it loses the API server's response, and the API server with 500 or 504 when it loses etcd's.
func isRejection(err error) bool {
	// Proxies such as nginx report this for a request that was abandoned in flight.
	const statusClientClosedRequest = 499
	var response apierrors.APIStatus
	if !errors.As(err, &response) {
		return false
	}
	status := response.Status()
	if status.Code == http.StatusRequestTimeout || status.Code == statusClientClosedRequest {
		return false
	}
	return status.Code >= http.StatusBadRequest && status.Code < http.StatusInternalServerError || codeOf(status) == code.BadUserInput
}
