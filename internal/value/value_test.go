package value_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/internal/value"
)

func TestListsKeepTheirElements(t *testing.T) {
	unknown := value.Value{Kind: value.Unknown, Text: "hidden"}
	elements := []value.Value{
		{}, value.OfBool(true), value.OfNumber(-0.5), value.OfText(strings.Repeat("\x00\xff", 200)), value.OfList(), value.OfList(value.OfText(""), unknown),
	}
	list := value.OfList(elements...)
	require.Equal(t, elements, slices.Collect(list.Elements()))

	found, ok := list.FirstUnknown()
	require.True(t, ok)
	require.Equal(t, unknown, found)
	_, ok = value.OfList(elements[:5]...).FirstUnknown()
	require.False(t, ok)
}
