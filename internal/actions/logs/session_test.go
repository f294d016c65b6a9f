package logs

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/access"
)

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the gateway's token went to another server") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer server.Close()
	s := &session{caller: access.Everything.Caller(), configs: func(string) (*rest.Config, bool) {
		return &rest.Config{Host: server.URL, BearerToken: "token"}, true
	}}
	_, err := s.openLog(t.Context(), podName{"east", "shop", "web"}, corev1.PodLogOptions{})
	assert.Error(t, err)
}
