package secret_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/secret"
)

func TestOnlyRevealReturnsTheText(t *testing.T) {
	const text = "hunter2"
	value := secret.New(text)
	type holder struct {
		Exported   secret.Value
		unexported secret.Value
	}
	var out bytes.Buffer
	for _, v := range []any{value, &value, holder{value, value}, &holder{value, value}, map[secret.Value]any{value: []secret.Value{value}}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p"} {
			fmt.Fprintf(&out, verb, v)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
		_, err := json.Marshal(v)
		require.ErrorContains(t, err, "cannot be encoded")
	}
	require.NotContains(t, out.String(), text)
	require.NotContains(t, out.String(), hex.EncodeToString([]byte(text)))
	require.Equal(t, text, value.Reveal())
}

func TestValuesDecodeAndCompare(t *testing.T) {
	var decoded struct{ Token, Empty secret.Value }
	require.NoError(t, json.Unmarshal([]byte(`{"Token": "a", "Empty": ""}`), &decoded))
	require.True(t, decoded.Token == secret.New("a"))
	require.False(t, decoded.Token == secret.New("b"))
	require.True(t, decoded.Empty.IsZero())
	require.Empty(t, decoded.Empty.Reveal())
}
