package kinds

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetgraph/fleetgraph/cache"
)

// The password is hunter2, and aHVudGVyMg== in base64.
const appliedSecret = `
metadata:
  annotations:
    fleetgraph.dev/description: the database
    kubernetes.io/service-account.name: db
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"password":"hunter2"}}'
    kapp.k14s.io/original: '{"data":{"password":"aHVudGVyMg=="}}'
    openshift.io/token-secret.value: hunter2
    unheard-of: hunter2
data: {password: aHVudGVyMg==, empty: ""}
stringData: {password: hunter2, other: hunter2}
`

func TestSecretKeepsKeysAndSizesButNoValue(t *testing.T) {
	o := parse(t, Secret, appliedSecret)
	// The second round encodes what the first decoded.
	for range 2 {
		var r *cache.Record
		r, o = store(t, Secret, o)
		body, err := r.Body()
		if err != nil || bytes.Contains(body, []byte("hunter2")) || bytes.Contains(body, []byte("aHVudGVyMg")) {
			t.Fatalf("stored %q, %v", body, err)
		}
		const want = `{"kind":"Secret","apiVersion":"v1","metadata":{"name":"it","namespace":"ns",` +
			`"annotations":{"fleetgraph.dev/description":"the database","kubernetes.io/service-account.name":"db"}},"data":{"empty":"","password":""}}`
		if shown, err := json.Marshal(Secret.Present(o)); err != nil || string(shown) != want {
			t.Errorf("shown as %s, %v", shown, err)
		}
		if got := SecretSizes(o.(*corev1.Secret)); !maps.Equal(got, map[string]int{"password": 7, "empty": 0}) {
			t.Errorf("sizes = %v", got)
		}
	}
}

func TestCustomKindsRefuseOnlyCoreSecrets(t *testing.T) {
	core, namesake := Custom(Secret.GroupKind), Custom(cache.Kind{Group: "example.com", Kind: "Secret"})
	for _, c := range []struct {
		watched, sent *Kind
		want          error
	}{{core, core, errConfidential}, {core, widget, errConfidential}, {widget, core, errConfidential}, {namesake, namesake, nil}} {
		if _, err := c.watched.Encode(new(cache.Compressor), parse(t, c.sent, appliedSecret)); !errors.Is(err, c.want) {
			t.Errorf("a %v in a watch of %v: %v", c.sent.GroupKind, c.watched.GroupKind, err)
		}
	}
}
