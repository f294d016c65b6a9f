package filters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/internal/viewtest"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

func TestImagesMatchByWhatTheyMean(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	f := fakefleet.New(cache.Options{}, "one")
	for name, image := range map[string]string{
		"short": "nginx:1.27", "full": "docker.io/library/nginx:1.26" + digest, "bare": "nginx", "pinned": "index.docker.io/nginx" + digest,
		"user": "bitnami/nginx:1.27", "corp": "Reg.Corp/team/nginx:1.27", "port": "reg.corp:5000/db", "invalid": "${IMAGE}",
	} {
		f.Clusters[0].Put(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: image}}},
		})
	}
	for entry, want := range map[string]string{
		"nginx":                   "bare full pinned short",
		"library/nginx":           "bare full pinned short",
		"docker.io/library/nginx": "bare full pinned short",
		"docker.io/nginx:1.27":    "short",
		"nginx:latest":            "bare",
		"nginx" + digest:          "full pinned",
		"nginx:1.26" + digest:     "full pinned",
		"docker.io/bitnami/nginx": "user",
		"REG.corp/team/nginx":     "corp",
		"team/nginx":              "",
		"reg.corp:5000/db":        "port",
		"${IMAGE}":                "invalid",
		"reg.corp/*":              "corp",
		"reg.corp*":               "corp port",
		"docker.io/*":             "bare full pinned short user",
		"nginx:1.*":               "full short",
		"*/nginx:1.27":            "corp short user",
		"*:latest":                "bare invalid port",
		"*@*":                     "full pinned",
		"reg*team*team*":          "",
	} {
		var got []string
		for o := range viewtest.List(t, viewtest.View(f), scopes.All(kinds.Pod), &filters.Filter{Images: []string{entry}}, nil).All() {
			got = append(got, o.Name)
		}
		slices.Sort(got)
		assert.Equal(t, want, strings.Join(got, " "), entry)
	}

	for _, entry := range []string{"", "reg.corp/", "nginx:1.2?", "nginx:1.[0-9]", `^nginx`, "a|b", "reg.corp/.*", "nginx:.*", ".*nginx"} {
		_, err := listing.New(viewtest.View(f), listing.Request{Scope: scopes.All(kinds.Pod), Filter: &filters.Filter{Images: []string{entry}}})
		viewtest.WantError(t, err, code.BadUserInput, "only wildcard")
	}
	var many []string
	for i := range 101 {
		many = append(many, fmt.Sprint(i, "*"))
	}
	_, err := listing.New(viewtest.View(f), listing.Request{Scope: scopes.All(kinds.Pod), Filter: &filters.Filter{Images: many}})
	viewtest.WantError(t, err, code.LimitExceeded, "limit is 100")
}
