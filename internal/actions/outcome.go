package actions

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// statusClientClosedRequest is what nginx and other proxies report for a request that was abandoned under way.
const statusClientClosedRequest = 499

// unknownOutcome is the failure of a write that was sent, and that nobody has said was refused.
type unknownOutcome struct{ error }

func (u unknownOutcome) Unwrap() error { return u.error }

// isRefusal reports whether an answer means that the request was not carried out. A 5xx does not: a proxy answers
// 502, 503 or 504 when it loses the API server's reply, and the API server 500 or 504 when it loses etcd's.
func isRefusal(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	switch status := answer.Status(); {
	case status.Code == http.StatusRequestTimeout, status.Code == statusClientClosedRequest:
		return false
	case status.Code >= http.StatusBadRequest && status.Code < http.StatusInternalServerError:
		return true
	default:
		return codeOf(status) == code.BadUserInput
	}
}
