package remote

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// secretError returns what the caller gets for a status in response to a write of the Secret shop/login.
func secretError(status metav1.Status) error {
	o := &Object{
		client: &Client{impersonation: rest.ImpersonationConfig{UserName: "ann"}},
		ref:    view.Ref{Kind: kinds.Secret.GroupKind, Key: cache.Key{Namespace: "shop", Name: "login"}},
	}
	body := map[string]any{"stringData": map[string]any{"a.b": "hunter"}, "metadata": map[string]any{"name": "login"}}
	return o.translate(&apierrors.StatusError{ErrStatus: status}, Write{Body: body})
}

func withCause(field, message string) metav1.Status {
	return metav1.Status{Code: http.StatusUnprocessableEntity, Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: field, Message: message}}}}
}

func TestSecretValuesAreWithheldWhereverTheyAreQuoted(t *testing.T) {
	for _, status := range []metav1.Status{
		{Message: "weak: hunter"},
		{Message: `secrets "hunter" not found`},
		{Message: "hunter: illegal base64 data at input byte 3"},
		{Message: `secrets "login" is forbidden: User "hunter" cannot get resource "secrets" in API group "" in the namespace "shop"`},
		{Message: schemaErrorPrefix + " (shop/login): .stringData: expected map, got a\n  .hunter: expected string"},
		{Message: schemaErrorPrefix + " (shop/login): .stringData: expected hunter"},
		withCause("data[hunter]", "Required value"),
		withCause("metadata.name", "may not equal hunter"),
		withCause("type", "hunter"),
	} {
		err := secretError(status)
		assert.NotContains(t, err.Error(), "hunter")
		for _, e := range UserErrors(err) {
			assert.NotContains(t, e.Field+e.Message, "hunter")
			assert.NotEmpty(t, e.Message)
		}
	}
}

func TestHarmlessErrorsAboutSecretsAreKept(t *testing.T) {
	const denied = `secrets "login" is forbidden: User "ann" cannot get resource "secrets" in API group "" in the namespace "shop"`
	for want, status := range map[string]metav1.Status{
		": " + denied:                     {Message: denied},
		`: namespaces "shop" not found`:   {Message: `namespaces "shop" not found`},
		"stringData.a.b: expected string": {Message: schemaErrorPrefix + " (shop/login): .stringData.a.b: expected string, got 7"},
		"data[tls.crt]: Required value":   withCause("data[tls.crt]", "Required value"),
		"data[a.b]: Required value":       withCause("data[a.b]", "Required value"),

		`type: Invalid value: "Opaque": field is immutable`: withCause("type", `Invalid value: "Opaque": field is immutable`),
	} {
		got := UserErrors(secretError(status))[0]
		assert.Equal(t, want, got.Field+": "+got.Message)
	}
}
