package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

func TestMapFindsOnlyServedKinds(t *testing.T) {
	gv := schema.GroupVersion{Group: "example.com", Version: "v1"}
	c := &Client{discovered: map[schema.GroupVersion][]metav1.APIResource{gv: {
		{Name: "mice", Kind: "Mouse", Namespaced: true}, {Name: "mice/status", Kind: "Mouse"}, {Name: "mice/scale", Kind: "Scale"},
		{Name: "processedmice", Kind: "Mouse"}, {Name: "allowlisten", Kind: "AllowList"}, {Name: "allows", Kind: "Allow"},
	}}}
	for kind, want := range map[string]Mapping{"Mouse": {gv.WithResource("mice"), true, true}, "AllowList": {gv.WithResource("allowlisten"), false, false}} {
		got, err := c.Map(t.Context(), gv.WithKind(kind))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, kind := range []string{"mouse", "MouseList", "List", "Scale"} {
		_, err := c.Map(t.Context(), gv.WithKind(kind))
		require.Error(t, err, kind)
		assert.Equal(t, code.NotServed, UserErrors(err)[0].Code, kind)
	}
}
